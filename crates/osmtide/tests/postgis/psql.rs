//! Connection settings, case by case against psql: both must connect, or both refuse.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use osmtide_testkit::Program;

use crate::database::{Cluster, text};
use crate::samples::TOWN;
use crate::support::Site;

/// A root, an intermediate and a stranger; certificates by them; and their revocation lists, of versions 1 and 2.
const AUTHORITIES: &str = r#"
set -e
key='-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
for name in root stranger; do openssl req -x509 $key -days 2 -subj /CN=$name -keyout $name.key -out $name.crt; done
issue() {
    openssl req $key -subj "/CN=$2" -keyout $1.key -out $1.csr
    echo "$4" > $1.ext
    openssl x509 -req -in $1.csr -CA $3.crt -CAkey $3.key -CAcreateserial -days ${5:-2} ${4:+-extfile $1.ext} -out $1.crt
}
issue middle middle root basicConstraints=critical,CA:TRUE
issue named unused.test root 'subjectAltName=DNS:db.test,DNS:*.pool.test,IP:127.0.0.1'
issue common '*.common.test' root subjectAltName=IP:127.0.0.2
issue deep db.test middle basicConstraints=CA:FALSE
issue first db.test root
issue expired db.test root basicConstraints=CA:FALSE -1
issue client1 certified root
issue client3 certified root basicConstraints=CA:FALSE
issue foreign certified stranger
cat middle.crt >> deep.crt
openssl pkey -in client3.key -outform DER -out client3.der && chmod 600 client3.der
list() {
    : > index; echo 01 > number
    printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=2\n%s\n' "$4" > ca.cnf
    ca="openssl ca -config ca.cnf -cert $2.crt -keyfile $2.key"
    [ -z "$3" ] || $ca -revoke $3.crt
    $ca -gencrl $5 -out $1.crl
}
list clear root client1
list clear2 root client1 crlnumber=number
list named root named
list named2 root named crlnumber=number
list first root first
list stale root '' '' '-crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z'
list stranger stranger
list below middle
list middle root middle
cat clear.crl below.crl > both.crl
cat middle.crl below.crl > cut.crl
for name in clear named; do mkdir $name.d; cp $name.crl $name.d; openssl rehash $name.d; done
"#;

/// A cluster of its own, since the cases change its certificate. The site is the home folder.
struct Trial {
    site: Site,
    cluster: Cluster,
}

impl Trial {
    fn new() -> Self {
        let site = Site::of_opl(TOWN);
        fs::create_dir(site.path(".postgresql")).unwrap();
        let cluster = Cluster::start();
        let roles = "CREATE ROLE me LOGIN SUPERUSER PASSWORD 'a b'; CREATE ROLE certified LOGIN SUPERUSER";
        text(&mut cluster.connect("postgres"), roles);
        let trial = Self { site, cluster };
        trial.shell(AUTHORITIES);
        trial
    }

    fn shell(&self, script: &str) {
        Program::new("sh").arg("-c").arg(script).within(self.site.path("")).succeeds();
    }

    fn serve(&self, name: &str) {
        let folder = self.cluster.folder.display();
        self.shell(&format!("cat {name}.crt > {folder}/server.crt; cat {name}.key > {folder}/server.key"));
        self.shell(&format!("cat root.crt > {folder}/client.crt"));
        self.cluster.crash_and_restart();
    }

    /// psql and osmtide. A word of `case` that starts with `PG` is a variable, and the rest are the address.
    fn programs(&self, case: &str) -> [Program; 2] {
        let case = case.replace("PORT", &self.cluster.port.to_string());
        let (variables, words): (Vec<_>, Vec<_>) = case.split(' ').partition(|word| word.starts_with("PG"));
        let psql = Program::new("psql").args("-wX -c SELECT -d").within(self.site.path(""));
        [psql, self.site.osmtide("postgis sync s.tide --retries 0 --database")].map(|program| {
            let mut program = program.arg(words.join(" ")).env("HOME", self.site.path(""));
            program = program.env("PGHOSTADDR", "127.0.0.1").env("PGPORT", self.cluster.port.to_string());
            program = program.env("PGUSER", "me").env("PGPASSWORD", "a b").env("PGDATABASE", "gis");
            let pairs = variables.iter().map(|word| word.split_once('=').unwrap());
            pairs.fold(program, |program, (name, value)| program.env(name, value))
        })
    }

    /// Each line is a case that both take, or else `CASE => WORDS`, which osmtide must say as both refuse.
    #[track_caller]
    fn agree(&self, cases: &str) {
        for line in cases.lines().map(str::trim) {
            let (case, refusal) = line.split_once(" => ").map_or((line, None), |(case, words)| (case, Some(words)));
            let [theirs, ours] = self.programs(case).map(Program::run);
            assert_eq!(theirs.code == Some(0), refusal.is_none(), "psql on {case}: {}", theirs.stderr);
            assert_eq!(ours.code == Some(0), refusal.is_none(), "{case}: {}", ours.stderr);
            assert!(ours.stderr.contains(refusal.unwrap_or_default()), "{case}: {}", ours.stderr);
        }
    }
}

#[test]
fn osmtide_connects_where_psql_does_and_nowhere_else() {
    let trial = Trial::new();
    trial.serve("named");
    addresses(&trial);
    files_at_home(&trial);
    client_certificates(&trial);
    revocations(&trial);
    server_certificates(&trial);
    server_name_indication(&trial);
}

fn addresses(trial: &Trial) {
    trial.agree(
        r"gis
        postgres://me:a%20b@127.0.0.1:PORT/gis PGPASSWORD=wrong
        postgresql://?dbname=gis&ssl=true
        postgresql:///gis?colour=red => unknown setting
        password = 'a b' PGPASSWORD=wrong
        password=a\ b PGPASSWORD=wrong
        password=wrong => authentication failed
        dbname=none => CREATE DATABASE
        port=none => port
        hostaddr=127.0.0.1,127.0.0.1 host=a,b,c => differ in length
        target_session_attrs=any
        target_session_attrs=primary
        target_session_attrs=read-write
        target_session_attrs=prefer-standby
        target_session_attrs=standby => not a standby
        target_session_attrs=read-only => not read-only
        target_session_attrs=read-write options=--default_transaction_read_only=on => is read-only
        PGTARGETSESSIONATTRS=master => target_session_attrs must be
        tcp_user_timeout=5000
        tcp_user_timeout=0
        tcp_user_timeout=soon => tcp_user_timeout
        keepalives=1 keepalives_idle=30 keepalives_interval=5 keepalives_count=3
        keepalives=0
        connect_timeout=0
        connect_timeout=soon => connect_timeout
        client_encoding=UTF8 fallback_application_name=x sslcompression=0
        gssencmode=disable krbsrvname=postgres
        gssencmode=require => does not support
        channel_binding=require
        channel_binding=require sslmode=disable => channel binding
        PGREQUIRESSL=0
        PGREQUIRESSL=1
        requiressl=0
        PGREQUIRESSL=0 sslrootcert=stranger.crt
        PGREQUIRESSL=1 sslrootcert=stranger.crt => UnknownIssuer
        PGREQUIRESSL=1 PGSSLMODE=prefer sslrootcert=stranger.crt
        requiressl=1 sslrootcert=stranger.crt => UnknownIssuer
        sslmode=verify-ca => needs a root certificate
        sslmode=sometimes => sslmode must be
        sslmode=require ssl_min_protocol_version=TLSv1.3
        sslmode=require ssl_max_protocol_version=TLSv1.2
        ssl_min_protocol_version=TLSv1.3 ssl_max_protocol_version=TLSv1.2 => neither
        PGSSLMINPROTOCOLVERSION=SSLv3 => must be one of",
    );
}

fn files_at_home(trial: &Trial) {
    trial.site.write(".pg_service.conf", "# Maps\n[map]\npassword=a b\n\n[other]\npassword=wrong\n");
    trial.site.write(".pgpass", "elsewhere:*:*:*:wrong\ndb.test:*:gis:me:a\\ b\n*:*:*:*:wrong\n");
    fs::set_permissions(trial.site.path(".pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    trial.agree(
        "service=map PGPASSWORD=wrong
        PGSERVICE=other => authentication failed
        service=none => no service file
        host=db.test PGPASSWORD=
        host=other.test PGPASSWORD= => authentication failed",
    );
    trial.shell("cp root.crt .postgresql; cp clear.crl .postgresql/root.crl");
    trial.agree("sslmode=verify-ca");
    trial.shell("cp named.crl .postgresql/root.crl");
    trial.agree(
        "sslmode=verify-ca => Revoked
        sslmode=require => Revoked
        sslmode=prefer
        sslmode=verify-ca sslcrl=clear.crl
        sslmode=verify-ca sslcrldir=clear.d",
    );
    trial.shell("rm .postgresql/root.crt; cp client1.crt .postgresql/postgresql.crt");
    trial.shell("cp client1.key .postgresql/postgresql.key");
    trial.agree("sslmode=require user=certified");
    trial.shell("rm .postgresql/*");
}

fn client_certificates(trial: &Trial) {
    trial.agree(
        "user=certified sslcert=client1.crt sslkey=client1.key
        user=certified sslcert=client1.crt sslkey=client1.key ssl_max_protocol_version=TLSv1.2
        user=certified sslcert=client3.crt sslkey=client3.der
        user=certified sslmode=require => sslcert
        user=certified sslmode=require sslcert=foreign.crt sslkey=foreign.key => sslcert
        user=certified sslmode=require sslcert=client1.crt sslkey=client3.key => is not the key of
        user=certified sslmode=require sslcert=client1.crt => sslkey
        sslmode=require sslcert=none.crt",
    );
}

fn revocations(trial: &Trial) {
    trial.shell("cp root.crt .postgresql");
    trial.agree(
        "sslmode=require sslcrl=clear2.crl
        sslmode=require sslcrl=named2.crl => Revoked
        sslmode=require PGSSLCRL=named.crl => Revoked
        sslmode=require sslcrldir=named.d => Revoked
        sslmode=require sslcrl=stale.crl => a current list
        sslmode=require sslcrl=stranger.crl => a current list",
    );
}

fn server_certificates(trial: &Trial) {
    trial.agree(
        "sslmode=verify-full host=DB.test
        sslmode=verify-full host=127.0.0.1
        sslmode=verify-full host=a.pool.test
        sslmode=verify-full host=a.b.pool.test => give as host
        sslmode=verify-full host=unused.test => give as host
        sslmode=verify-ca host=unused.test
        sslmode=verify-ca sslrootcert=stranger.crt => UnknownIssuer",
    );
    trial.serve("common");
    trial.agree(
        "sslmode=verify-full host=a.common.test
        sslmode=verify-full host=common.test => give as host
        sslmode=verify-full host=127.0.0.1 => give as host",
    );
    trial.serve("deep");
    trial.agree(
        "sslmode=verify-full host=db.test
        sslmode=verify-ca sslcrl=both.crl
        sslmode=verify-ca sslcrl=cut.crl => Revoked
        sslmode=verify-ca sslcrl=clear.crl => a current list
        sslmode=verify-ca sslcrl=below.crl => a current list",
    );
    trial.serve("first");
    trial.agree(
        "sslmode=verify-full host=db.test sslcrl=clear.crl
        sslmode=verify-ca sslcrl=first.crl => Revoked
        sslmode=verify-ca sslrootcert=stranger.crt => UnknownIssuer",
    );
    trial.serve("expired");
    trial.agree("sslmode=verify-ca => Expired");
}

/// A listener that agrees to TLS sees whether the greeting names the host.
fn server_name_indication(trial: &Trial) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for (setting, is_named) in [("sslsni=1", true), ("sslsni=0", false), ("PGSSLSNI=0", false)] {
        for program in trial.programs(&format!("host=db.test port={port} sslmode=require gssencmode=disable {setting}"))
        {
            let running = program.spawn();
            let (mut stream, _) = listener.accept().unwrap();
            stream.read_exact(&mut [0; 8]).unwrap();
            stream.write_all(b"S").unwrap();
            let mut head = [0; 5];
            stream.read_exact(&mut head).unwrap();
            let mut greeting = vec![0; u16::from_be_bytes([head[3], head[4]]).into()];
            stream.read_exact(&mut greeting).unwrap();
            assert_eq!(String::from_utf8_lossy(&greeting).contains("db.test"), is_named, "{setting}");
            running.kill();
        }
    }
}

//! TLS as libpq's `ssl*` settings ask for it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_model::{Error, Result};
use postgres::config::SslMode;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::Certificate;
use super::revocation::RevocationList;
use super::settings::Settings;
use super::verifier::Verifier;

const PROTOCOLS: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

pub(super) struct Tls {
    /// What to try, in order, for as long as the server turns the kind of connection down.
    pub(super) attempts: &'static [SslMode],
    pub(super) connector: MakeRustlsConnect,
}

impl Tls {
    /// Reads the files as they are now, so a service notices a renewed certificate or revocation list.
    pub(super) fn new(settings: &Settings, is_socket: bool) -> Result<Self> {
        let trusts_system = settings.get("sslrootcert") == Some("system");
        let mode = settings.get("sslmode").unwrap_or(if trusts_system { "verify-full" } else { "prefer" });
        let attempts: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => return Err(Error::usage("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")),
        };
        let is_used = mode != "disable" && !is_socket;

        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            trusted: if is_used { roots(settings, mode)? } else { None },
            revocations: if is_used { revocations(settings)? } else { None },
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let identity = if is_used { identity(settings, &provider)? } else { None };

        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&protocols(settings)?);
        let builder = builder.map_err(Error::usage)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.enable_sni = settings.get("sslsni").is_none_or(|value| value.starts_with('1'));
        let attempts = if is_used { attempts } else { &[SslMode::Disable] };
        Ok(Self { attempts, connector: MakeRustlsConnect::new(config) })
    }
}

fn protocols(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let rank = |key: &str, default: &str| {
        let name = settings.get(key).unwrap_or(default);
        let rank = PROTOCOLS.iter().position(|known| known.eq_ignore_ascii_case(name));
        rank.ok_or_else(|| Error::usage(format_args!("{key} must be one of {}", PROTOCOLS.join(", "))))
    };
    let wanted = rank("ssl_min_protocol_version", "TLSv1.2")?..=rank("ssl_max_protocol_version", "TLSv1.3")?;
    let spoken = [(2, &TLS12), (3, &TLS13)].into_iter().filter(|(rank, _)| wanted.contains(rank));
    let versions = Vec::from_iter(spoken.map(|(_, version)| version));
    if versions.is_empty() {
        return Err(Error::usage(
            "ssl_min_protocol_version and ssl_max_protocol_version allow neither TLS 1.2 nor 1.3",
        ));
    }
    Ok(versions)
}

fn roots(settings: &Settings, mode: &str) -> Result<Option<Vec<CertificateDer<'static>>>> {
    if settings.get("sslrootcert") == Some("system") {
        if mode != "verify-full" {
            return Err(Error::usage("sslrootcert=system needs sslmode=verify-full"));
        }
        return Ok(Some(rustls_native_certs::load_native_certs().certs));
    }
    match settings.file("sslrootcert", ".postgresql/root.crt") {
        Some(file) => read_pem(&file, "certificate").map(Some),
        None if mode.starts_with("verify") => {
            Err(Error::usage(format_args!("sslmode={mode} needs a root certificate"))
                .with_hint("give sslrootcert=FILE, or sslrootcert=system for the authorities that the system trusts"))
        }
        None => Ok(None),
    }
}

/// The lists that the server's chain must be clear of, if that is to be checked.
fn revocations(settings: &Settings) -> Result<Option<Vec<RevocationList>>> {
    let files = match settings.get("sslcrldir") {
        Some(folder) => {
            let mut files = hashed_lists(Path::new(folder))?;
            files.extend(settings.get("sslcrl").map(PathBuf::from));
            files
        }
        None => match settings.file("sslcrl", ".postgresql/root.crl") {
            Some(file) => vec![file],
            None => return Ok(None),
        },
    };
    let mut lists = Vec::new();
    for file in files {
        for bytes in read_pem::<CertificateRevocationListDer<'_>>(&file, "revocation list")? {
            lists.push(RevocationList::parse(&bytes).map_err(|error| unusable(&file, error))?);
        }
    }
    Ok(Some(lists))
}

/// The files that `openssl rehash` has named like `1a2b3c4d.r0`.
fn hashed_lists(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_list = |path: &PathBuf| {
        let number = path.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let entries = folder.read_dir().map_err(|error| Error::io("list", folder, error))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(is_list).collect())
}

/// The client's certificate with its key.
fn identity(settings: &Settings, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
    let chain_file = settings.file("sslcert", ".postgresql/postgresql.crt").filter(|file| file.exists());
    let Some(chain_file) = chain_file.filter(|_| settings.get("sslcertmode") != Some("disable")) else {
        return Ok(None);
    };
    let chain: Vec<CertificateDer<'_>> = read_pem(&chain_file, "certificate")?;
    let certificate = Certificate::parse(&chain[0]).map_err(|error| unusable(&chain_file, error))?;
    let Some(key_file) = settings.file("sslkey", ".postgresql/postgresql.key") else {
        return Err(unusable(&chain_file, "it has no key").with_hint("give the key's file as sslkey"));
    };
    let bytes = std::fs::read(&key_file).map_err(|error| Error::io("read", &key_file, error))?;
    let secret = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
    let Some(key) = secret.ok().and_then(|secret| provider.key_provider.load_private_key(secret).ok()) else {
        return Err(unusable(&key_file, "it holds no unencrypted RSA, P-256, P-384 or Ed25519 key")
            .with_hint("`openssl pkey -in OLD -out NEW` takes a key's password off"));
    };
    // rustls would compare the two itself, but reads no certificate of X.509 version 1.
    if key.public_key().is_some_and(|public| public != certificate.public_key) {
        return Err(unusable(&key_file, format_args!("it is not the key of {}", chain_file.display()))
            .with_hint("give an sslcert and an sslkey that belong together"));
    }
    Ok(Some(CertifiedKey::new(chain, key)))
}

/// At least one item.
fn read_pem<T: PemObject>(file: &Path, noun: &str) -> Result<Vec<T>> {
    let bytes = std::fs::read(file).map_err(|error| Error::io("read", file, error))?;
    match T::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(unusable(file, format_args!("it holds no {noun}")).with_hint("give a PEM file")),
    }
}

fn unusable(file: &Path, why: impl Display) -> Error {
    Error::input(format_args!("cannot use {} for TLS: {why}", file.display()))
}

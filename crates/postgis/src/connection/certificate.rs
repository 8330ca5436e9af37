//! What libpq reads of a certificate, of any X.509 version. rustls itself reads only version 3.

use std::net::IpAddr;

use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::TbsCertificate;
use x509_cert::der::asn1::{Any, BitString};
use x509_cert::der::oid::db::rfc4519::CN;
use x509_cert::der::{self, Decode, Encode, Tag};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

/// The outer layer of a certificate or a revocation list.
#[derive(Debug)]
pub(super) struct Signed {
    pub(super) content: Vec<u8>,
    signature: BitString,
}

impl Signed {
    pub(super) fn parse(bytes: &[u8]) -> der::Result<Self> {
        let [content, _algorithm, signature] = &Vec::<Any>::from_der(bytes)?[..] else {
            return Err(Tag::Sequence.value_error());
        };
        Ok(Self { content: content.to_der()?, signature: signature.decode_as()? })
    }

    pub(super) fn is_by(&self, signer: &Certificate, algorithms: WebPkiSupportedAlgorithms) -> bool {
        let key = signer.fields.subject_public_key_info.subject_public_key.raw_bytes();
        let signature = self.signature.raw_bytes();
        algorithms.all.iter().any(|algorithm| algorithm.verify_signature(key, &self.content, signature).is_ok())
    }
}

pub(super) struct Certificate {
    pub(super) signed: Signed,
    pub(super) fields: TbsCertificate,
    pub(super) public_key: SubjectPublicKeyInfoDer<'static>,
}

impl Certificate {
    pub(super) fn parse(bytes: &[u8]) -> der::Result<Self> {
        let signed = Signed::parse(bytes)?;
        let fields = TbsCertificate::from_der(&signed.content)?;
        let public_key = fields.subject_public_key_info.to_der()?.into();
        Ok(Self { signed, fields, public_key })
    }

    pub(super) fn is_valid_at(&self, now: UnixTime) -> bool {
        let validity = self.fields.validity;
        let [from, to] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
        (from..=to).contains(&now.as_secs())
    }

    /// libpq's rule: the common name counts unless there is an alternative name of the host's own kind.
    pub(super) fn is_for(&self, host: &str) -> bool {
        let Ok(extension) = self.fields.get::<SubjectAltName>() else { return false };
        let address = host.parse::<IpAddr>().ok();
        let mut has_own_kind = false;
        for name in extension.iter().flat_map(|(_, names)| &names.0) {
            match name {
                GeneralName::DnsName(name) if covers(name.as_str(), host) => return true,
                GeneralName::IpAddress(bytes) if address.is_some_and(|it| octets(it) == bytes.as_bytes()) => {
                    return true;
                }
                GeneralName::DnsName(_) => has_own_kind |= address.is_none(),
                GeneralName::IpAddress(_) => has_own_kind |= address.is_some(),
                _ => {}
            }
        }
        let common_name = self.fields.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == CN);
        let common_name = common_name.and_then(|name| str::from_utf8(name.value.value()).ok());
        !has_own_kind && common_name.is_some_and(|name| covers(name, host))
    }
}

/// A leading `*` stands for one label.
fn covers(name: &str, host: &str) -> bool {
    match name.strip_prefix("*.").zip(host.split_once('.')) {
        Some((parent, (label, rest))) => !label.is_empty() && parent.eq_ignore_ascii_case(rest),
        None => name.eq_ignore_ascii_case(host),
    }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    }
}

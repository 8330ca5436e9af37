//! Certificate revocation lists. rustls refuses those of version 1, which `openssl ca` writes by default.

use rustls::CertificateError;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::UnixTime;
use x509_cert::Version;
use x509_cert::crl::TbsCertList;
use x509_cert::der::asn1::Any;
use x509_cert::der::{self, Decode, Encode, Tag, Tagged};
use x509_cert::time::Time;

use super::certificate::{Certificate, Signed};

#[derive(Debug)]
pub(super) struct RevocationList {
    signed: Signed,
    fields: TbsCertList,
}

impl RevocationList {
    pub(super) fn parse(bytes: &[u8]) -> der::Result<Self> {
        let signed = Signed::parse(bytes)?;
        let mut fields = Vec::<Any>::from_der(&signed.content)?;
        // Version 1 leaves its number out, and the parser requires it.
        if fields.first().is_some_and(|first| first.tag() != Tag::Integer) {
            fields.insert(0, Any::encode_from(&Version::V1)?);
        }
        Ok(Self { fields: TbsCertList::from_der(&fields.to_der()?)?, signed })
    }

    fn is_current(&self, now: UnixTime) -> bool {
        let has_come = |time: Time| time.to_unix_duration().as_secs() <= now.as_secs();
        has_come(self.fields.this_update) && !self.fields.next_update.is_some_and(has_come)
    }

    fn revokes(&self, certificate: &Certificate) -> bool {
        let mut entries = self.fields.revoked_certificates.iter().flatten();
        entries.any(|entry| entry.serial_number == certificate.fields.serial_number)
    }
}

/// As in libpq, each certificate of the chain needs a current list from its issuer, which is the next in the chain.
pub(super) fn check(
    chain: &[Certificate],
    lists: &[RevocationList],
    now: UnixTime,
    algorithms: WebPkiSupportedAlgorithms,
) -> Result<(), CertificateError> {
    for (index, certificate) in chain.iter().enumerate() {
        let issuer = chain.get(index + 1).unwrap_or(certificate);
        let is_issuers = |list: &&RevocationList| {
            list.fields.issuer == certificate.fields.issuer && list.signed.is_by(issuer, algorithms)
        };
        let own = Vec::from_iter(lists.iter().filter(is_issuers));
        if own.is_empty() {
            return Err(CertificateError::UnknownRevocationStatus);
        }
        if own.iter().any(|list| list.revokes(certificate)) {
            return Err(CertificateError::Revoked);
        }
        if !own.iter().any(|list| list.is_current(now)) {
            return Err(CertificateError::ExpiredRevocationList);
        }
    }
    Ok(())
}

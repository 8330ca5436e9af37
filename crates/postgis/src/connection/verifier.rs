//! Judging a server's certificate. Unlike a browser, libpq takes a self-signed one as its own root.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::Version;

use super::certificate::Certificate;
use super::revocation::{self, RevocationList};

type Judged<T> = Result<T, CertificateError>;

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without any, the connection is encrypted and the server is not identified.
    pub(super) trusted: Option<Vec<CertificateDer<'static>>>,
    pub(super) revocations: Option<Vec<RevocationList>>,
    pub(super) checks_name: bool,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// From the server's certificate up to a trusted one.
    fn chain(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        trusted: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Judged<Vec<Certificate>> {
        let mut chain = vec![parse(server)?];
        if !chain[0].is_valid_at(now) {
            return Err(CertificateError::Expired);
        }
        if trusted.contains(server) {
            return Ok(chain);
        }
        // Version 1 has no extension to check, so a trusted issuer's signature is all there is to it.
        if chain[0].fields.version != Version::V1 {
            let anchors = Vec::from_iter(trusted.iter().filter_map(|root| anchor_from_trusted_cert(root).ok()));
            let end = EndEntityCert::try_from(server).map_err(refusal)?;
            let usage = KeyUsage::server_auth();
            let path = end.verify_for_usage(self.algorithms.all, &anchors, intermediates, now, usage, None, None);
            for intermediate in path.map_err(refusal)?.intermediate_certificates() {
                chain.push(parse(&intermediate.der())?);
            }
        }
        // The trusted file may hold intermediate authorities too. Each is taken once, so this ends.
        let mut roots = Vec::from_iter(trusted.iter().filter_map(|root| parse(root).ok()));
        let untrusted = chain.len();
        while let Some(at) = roots.iter().position(|root| self.has_issued(root, &chain[chain.len() - 1], now)) {
            chain.push(roots.swap_remove(at));
        }
        if chain.len() > untrusted { Ok(chain) } else { Err(CertificateError::UnknownIssuer) }
    }

    fn has_issued(&self, issuer: &Certificate, certificate: &Certificate, now: UnixTime) -> bool {
        issuer.fields.subject == certificate.fields.issuer
            && issuer.is_valid_at(now)
            && certificate.signed.is_by(issuer, self.algorithms)
    }
}

fn parse(bytes: &[u8]) -> Judged<Certificate> {
    Certificate::parse(bytes).map_err(|_| CertificateError::BadEncoding)
}

fn refusal(error: webpki::Error) -> CertificateError {
    match error {
        webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
        other => CertificateError::Other(OtherError(std::sync::Arc::new(other))),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let chain = self.chain(certificate, intermediates, trusted, now)?;
        if let Some(lists) = &self.revocations {
            revocation::check(&chain, lists, now, self.algorithms)?;
        }
        if self.checks_name && !chain[0].is_for(&host.to_str()) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(message, &parse(certificate)?.public_key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

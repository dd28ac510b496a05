//! The Secret's content. Format 1 must stay readable in every later release.
//!
//! | Key | |
//! |---|---|
//! | `format` | `1` |
//! | `ca.crt` | Every CA to trust now: one, or two during a rotation |
//! | `tls.crt`, `tls.key` | What replicas serve |
//! | `next.crt`, `next.key` | What they will serve, once its CA has been published |

use std::collections::BTreeMap;

use k8s_openapi::ByteString;

use super::{
    handover::Candidate,
    identity::Ca,
    issue::Pair,
    text::{Pem, PemError},
};

pub(super) type Data = BTreeMap<String, ByteString>;

#[derive(Clone, PartialEq)]
pub(in crate::control) struct Stored {
    pub cas: Vec<Ca>,
    pub current: Pair,
    pub next: Option<Pair>,
}

/// Why a Secret cannot be used.
#[derive(Debug, thiserror::Error)]
pub(in crate::control) enum SecretError {
    #[error("its format is from a later release of wadmit")]
    LaterFormat,
    #[error("wadmit did not write it (it has no key `format`)")]
    Foreign,
    #[error("it is damaged: it has no key `{0}`")]
    MissingKey(String),
    #[error("it is damaged: {0}")]
    Damaged(#[from] PemError),
    #[error("its certificate is for {names}, not for {host}")]
    OtherHost { names: String, host: String },
}

impl Stored {
    pub fn new(current: Pair) -> Self {
        Self { cas: vec![current.signer.clone()], current, next: None }
    }

    /// `None` for a Secret that is still empty.
    pub fn read(data: &Data, host: &str) -> Result<Option<Self>, SecretError> {
        if data.values().all(|value| value.0.is_empty()) {
            return Ok(None);
        }
        match data.get("format").map(|format| format.0.trim_ascii()) {
            Some(b"1") => {}
            Some(_) => return Err(SecretError::LaterFormat),
            None => return Err(SecretError::Foreign),
        }
        let get = |key: &str| match data.get(key) {
            Some(value) => Ok(Pem::new(key, &value.0)),
            None => Err(SecretError::MissingKey(key.into())),
        };
        let cas = Ca::parse_all(&get("ca.crt")?)?;
        let pair = |stem: &str| -> Result<Pair, SecretError> {
            let pair =
                Pair::parse(get(&format!("{stem}.crt"))?, get(&format!("{stem}.key"))?, &cas)?;
            if !pair.identity.is_for(host) {
                let names = pair.identity.names.join(", ");
                return Err(SecretError::OtherHost { names, host: host.into() });
            }
            Ok(pair)
        };
        let current = pair("tls")?;
        let next = data.contains_key("next.crt").then(|| pair("next")).transpose()?;
        Ok(Some(Self { cas, current, next }))
    }

    /// Keys that this release does not know stay as they are.
    pub fn write(&self, data: &mut Data) {
        data.remove("next.crt");
        data.remove("next.key");
        let mut set = |key: &str, value: &[u8]| data.insert(key.into(), ByteString(value.into()));
        set("format", b"1");
        set("ca.crt", Ca::bundle(&self.cas).as_bytes());
        set("tls.crt", &self.current.certificate);
        set("tls.key", &self.current.key);
        if let Some(next) = &self.next {
            set("next.crt", &next.certificate);
            set("next.key", &next.key);
        }
    }

    pub fn offer(&self) -> Candidate {
        let Pair { identity, signer, .. } = self.current.clone();
        Candidate { identity, signer: Some(signer), cas: self.cas.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::issue::samples::*, *};

    fn data_of(stored: &Stored) -> Data {
        let mut data = Data::new();
        stored.write(&mut data);
        data
    }

    fn error_after(change: impl FnOnce(&mut Data)) -> String {
        let mut data = data_of(&Stored::new(pair()));
        change(&mut data);
        Stored::read(&data, HOST).err().expect("it should be refused").to_string()
    }

    #[test]
    fn a_secret_of_format_1_stays_readable() {
        let secret = include_str!("../../../tests/data/frozen/certificate-secret.json");
        let secret: k8s_openapi::api::core::v1::Secret = serde_json::from_str(secret).unwrap();
        let data = secret.data.unwrap();
        let stored = Stored::read(&data, HOST).unwrap().unwrap();
        assert_eq!(stored.current.signer, stored.cas[0]);
        assert_eq!(stored.next.as_ref().unwrap().signer, stored.cas[1]);
        assert_eq!(data_of(&stored), data);
    }

    #[test]
    fn keys_from_a_later_release_survive_a_write() {
        let mut data = Data::from([("later".to_owned(), ByteString(b"x".into()))]);
        let stored = Stored::new(pair());
        stored.write(&mut data);
        assert_eq!(data["later"].0, b"x");
        assert!(Stored::read(&data, HOST).unwrap() == Some(stored));
    }

    #[test]
    fn a_damaged_or_foreign_secret_is_refused_with_its_cause() {
        let other = data_of(&Stored::new(pair()));
        let swap =
            |key: &str| error_after(|data| drop(data.insert(key.into(), other[key].clone())));
        let cut = |key: &str| error_after(|data| data.get_mut(key).unwrap().0.truncate(100));
        let without = |key: &str| error_after(|data| drop(data.remove(key)));
        for (error, cause) in [
            (without("format"), "wadmit did not write it"),
            (error_after(|data| data.get_mut("format").unwrap().0 = b"2".into()), "later release"),
            (without("tls.key"), "no key `tls.key`"),
            (swap("tls.key"), "the key does not match tls.crt"),
            (swap("ca.crt"), "no CA in ca.crt signed"),
            (cut("ca.crt"), "ca.crt: holds a damaged or incomplete"),
            (cut("tls.key"), "tls.key: holds no unencrypted PEM private key"),
            (Stored::read(&other, "a.b.svc").err().unwrap().to_string(), "not for a.b.svc"),
        ] {
            assert!(error.contains(cause), "{error}");
        }
    }
}

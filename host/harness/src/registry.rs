//! A registry in memory, for what a real one cannot be made to do: the referrers API, and damage.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use bytes::Bytes;
use http::{Response, request::Parts};
use parking_lot::Mutex;
use serde_json::{Value, json};
use wadmit_core::digest::sha256;

use crate::{
    mock::{Mock, Reply, body},
    objects::merged,
    pki::Authority,
    site::Site,
};

/// By the path beneath `/v2/`.
type Contents = BTreeMap<String, Bytes>;

pub struct MockRegistry {
    pub mock: Mock,
    pub ca_file: PathBuf,
    contents: Arc<Mutex<Contents>>,
    is_down: Arc<Mutex<bool>>,
    _folder: Site,
}

pub fn digest(content: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", sha256(content.as_ref()))
}

impl MockRegistry {
    pub async fn start() -> Self {
        let (ca, folder) = (Authority::generate(), Site::empty());
        let (contents, is_down) = (Arc::<Mutex<Contents>>::default(), Arc::new(Mutex::new(false)));
        let (held, down) = (contents.clone(), is_down.clone());
        let mock = Mock::start(&ca, move |request| match *down.lock() {
            true => body(503, ""),
            false => answer(&mut held.lock(), request),
        });
        let ca_file = folder.write("ca.crt", ca.pem());
        Self { mock: mock.await, ca_file, contents, is_down, _folder: folder }
    }

    /// An item of `sources` for all of it.
    pub fn source(&self) -> Value {
        json!({"prefix": self.mock.host, "caFile": self.ca_file})
    }

    /// The reference to `repository:tag` or `repository@digest`.
    pub fn reference(&self, name: &str) -> String {
        format!("oci://{}/{name}", self.mock.host)
    }

    pub fn set_down(&self, is_down: bool) {
        *self.is_down.lock() = is_down;
    }

    /// Serves anything at a path such as `app/blobs/sha256:…`.
    pub fn put(&self, path: &str, content: impl Into<Bytes>) {
        self.contents.lock().insert(path.into(), content.into());
    }

    /// Answers at such a path with this status, and with this `Location` unless it is empty.
    pub fn fail(&self, path: &str, status: u16, location: &str) {
        self.put(&format!("!{path}"), format!("{status}{location}"));
    }

    /// Stores a blob, and returns its descriptor.
    pub fn blob(&self, repository: &str, media_type: &str, content: &[u8]) -> Value {
        self.put(&format!("{repository}/blobs/{}", digest(content)), content.to_vec());
        json!({"mediaType": media_type, "digest": digest(content), "size": content.len()})
    }

    /// Stores a manifest of these layers as `repository:tag`, and returns its digest.
    pub fn image(&self, name: &str, layers: &[Value]) -> String {
        let config =
            json!({"mediaType": "application/vnd.oci.empty.v1+json", "digest": digest("{}")});
        self.manifest(name, json!({"config": config, "layers": layers}))
    }

    pub fn manifest(&self, name: &str, manifest: Value) -> String {
        let (repository, tag) = name.split_once(':').unwrap();
        let text = merged(json!({"schemaVersion": 2}), manifest).to_string();
        for version in [tag, &digest(&text)] {
            self.put(&format!("{repository}/manifests/{version}"), text.clone());
        }
        digest(text)
    }

    /// Stores a module in the CNCF's layout.
    pub fn module(&self, name: &str, wasm: &[u8]) -> String {
        self.image(name, &[self.blob(name.split(':').next().unwrap(), "application/wasm", wasm)])
    }
}

fn answer(contents: &mut Contents, request: &Parts) -> Reply {
    let path = request.uri.path().strip_prefix("/v2/").unwrap();
    let sent = request.extensions.get::<Bytes>().unwrap().clone();
    let reply = Response::builder();
    if let Some((status, location)) = contents.get(&format!("!{path}")).map(|it| it.split_at(3)) {
        let reply = if location.is_empty() { reply } else { reply.header("location", location) };
        return reply.status(status).body(Default::default()).unwrap();
    }
    let reply = match (request.method.as_str(), contents.get(path)) {
        ("POST", _) => reply.status(202).header("location", format!("/v2/{path}1?state=a")),
        ("PUT", _) => {
            let folder = path.trim_end_matches("/uploads/1").split("/manifests/").next().unwrap();
            let kind = if folder.ends_with("/blobs") { "" } else { "/manifests" };
            contents.insert(format!("{folder}{kind}/{}", digest(&sent)), sent.clone());
            contents.insert(path.into(), sent);
            reply.status(201)
        }
        (_, Some(content)) => return reply.body(content.clone().into()).unwrap(),
        (_, None) => reply.status(404),
    };
    reply.body(Default::default()).unwrap()
}

//! A Service with no kubelet or kube-proxy behind it.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use wadmit_harness::eventually;

const PROBE_PERIOD: Duration = Duration::from_millis(200);

/// Hands each new connection to the next ready host. As with kube-proxy, a connection stays where
/// it is when that host goes unready, and nothing is retried.
pub struct Proxy {
    pub address: SocketAddr,
    ready: Arc<Mutex<Vec<SocketAddr>>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Proxy {
    pub async fn bind(address: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).await.unwrap();
        let (address, ready) = (listener.local_addr().unwrap(), Arc::default());
        let mut tasks = JoinSet::new();
        tasks.spawn(forward(listener, Arc::clone(&ready)));
        Self { address, ready, tasks: Mutex::new(tasks) }
    }

    /// Probes this host's `/readyz` until its admin port closes.
    pub fn add(&self, address: SocketAddr, admin_address: SocketAddr) {
        let ready = Arc::clone(&self.ready);
        self.tasks.lock().spawn(async move {
            loop {
                let answer = probe(admin_address).await;
                {
                    let mut ready = ready.lock();
                    ready.retain(|host| *host != address);
                    ready.extend(matches!(answer, Ok(true)).then_some(address));
                    ready.sort();
                }
                if answer.is_err() {
                    return;
                }
                tokio::time::sleep(PROBE_PERIOD).await;
            }
        });
    }

    pub async fn wait_for_endpoint(&self, address: SocketAddr) {
        let is_there = async || self.ready.lock().contains(&address).then_some(()).ok_or("unready");
        eventually("the endpoint", is_there).await;
    }
}

async fn probe(address: SocketAddr) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(address).await?;
    stream.write_all(b"GET /readyz HTTP/1.1\r\nHost: probe\r\nConnection: close\r\n\r\n").await?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await?;
    Ok(reply.starts_with(b"HTTP/1.1 200"))
}

async fn forward(listener: TcpListener, ready: Arc<Mutex<Vec<SocketAddr>>>) {
    for turn in 0.. {
        let (mut client, _) = listener.accept().await.unwrap();
        let ready = ready.lock().clone();
        let Some(&host) = ready.get(turn % ready.len().max(1)) else { continue };
        tokio::spawn(async move {
            let mut host = TcpStream::connect(host).await?;
            client.set_nodelay(true).and(host.set_nodelay(true))?;
            copy_bidirectional(&mut client, &mut host).await
        });
    }
}

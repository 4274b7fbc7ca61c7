//! An HTTP proxy whose every answer a test can delay, change or lose.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use bytes::Bytes;
use serde_json::Value;
use tokio::{
    net::TcpSocket,
    runtime::{Builder, Runtime},
};

/// A request that has reached the proxy.
#[derive(Clone)]
pub struct Call {
    /// The HTTP method.
    pub method: Method,
    /// The path and query.
    pub uri: Uri,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its whole body.
    pub body: Bytes,
    upstream: Arc<(String, reqwest::Client)>,
}

/// What the proxy answers.
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its whole body.
    pub body: Bytes,
}

impl Reply {
    /// A reply with a JSON body and no headers.
    pub fn new(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body: body.to_string().into(),
        }
    }

    /// The body, which must be JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Call {
    /// A header's value, or an empty string.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// The body, which must be JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Sends it on to the real server.
    pub async fn forward(&self) -> Reply {
        self.forward_with(self.body.clone()).await
    }

    /// Sends it on with another body.
    pub async fn forward_with(&self, body: impl Into<Bytes>) -> Reply {
        let (upstream, client) = &*self.upstream;
        let body = body.into();
        let mut headers = self.headers.clone();
        headers.insert("content-length", body.len().into());
        let response = client
            .request(self.method.clone(), format!("{upstream}{}", self.uri))
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        let status = response.status().as_u16();
        let mut headers = response.headers().clone();
        // The body is passed on in one piece.
        headers.remove("transfer-encoding");
        Reply {
            status,
            headers,
            body: response.bytes().await.unwrap(),
        }
    }
}

/// Runs on threads of its own, so that it serves while a test blocks, and cutting it is total.
pub struct Proxy {
    /// Never listens. It keeps other tests off the port while the proxy is cut.
    reservation: TcpSocket,
    router: Router,
    runtime: Option<Runtime>,
}

impl Proxy {
    /// Forwards every request unchanged.
    pub fn plain(upstream: &str) -> Self {
        Self::new(upstream, |call| async move { call.forward().await })
    }

    /// Answers each request with `handle`, which may forward it to `upstream`.
    pub fn new<F: Future<Output = Reply> + Send + 'static>(
        upstream: &str,
        handle: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .no_gzip()
            .tls_built_in_root_certs(false)
            .pool_max_idle_per_host(0)
            .build()
            .unwrap();
        let upstream = Arc::new((upstream.to_owned(), client));
        let handle = Arc::new(handle);
        let answer = move |method, uri, headers, body| async move {
            let reply = handle(Call {
                method,
                uri,
                headers,
                body,
                upstream,
            })
            .await;
            (
                StatusCode::from_u16(reply.status).unwrap(),
                reply.headers,
                reply.body,
            )
        };
        let router = Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::disable());
        let mut proxy = Self {
            reservation: bound_to(([127, 0, 0, 1], 0).into()),
            router,
            runtime: None,
        };
        proxy.restore();
        proxy
    }

    /// Where the proxy listens.
    pub fn url(&self) -> String {
        format!("http://{}", self.reservation.local_addr().unwrap())
    }

    /// Breaks its connections and refuses new ones, as a stopped server does.
    pub fn cut(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(|| drop(runtime)).join().unwrap();
    }

    /// Listens again, at the same address.
    pub fn restore(&mut self) {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let _context = runtime.enter();
        let listener = bound_to(self.reservation.local_addr().unwrap())
            .listen(1024)
            .unwrap();
        let router = self.router.clone();
        runtime.spawn(async { axum::serve(listener, router).await });
        self.runtime = Some(runtime);
    }
}

fn bound_to(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
    }
}

//! `serve`.

use std::{io::IsTerminal, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use casestore_core::{Actor, NewToken, Repository, Role};
use casestore_runtime::{RunMode, Runtime};
use casestore_server::{App, OidcSettings};
use casestore_tls::ServerCertificate;
use clap::{Args, ValueEnum};
use tokio::{
    net::{TcpListener, TcpStream, UnixListener},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use crate::{
    config::DEFAULT_ADDRESS,
    data_folder::{DataFolder, Holder},
    globals::Globals,
    node,
    terminal::note,
};

const LOCK_POLL: Duration = Duration::from_millis(50);
const POLLS_BEFORE_NOTICE: u32 = 20;

/// Run the server: the web pages, the API and all background work
#[derive(Args)]
#[command(
    after_help = "Examples:\n  casestore serve\n  casestore --data /var/lib/casestore serve --listen 0.0.0.0:7420"
)]
pub struct Serve {
    #[arg(
        long,
        env = "CASESTORE_LISTEN",
        value_name = "ADDRESS",
        default_value = DEFAULT_ADDRESS
    )]
    listen: String,
    /// Which half of the work this node does
    #[arg(long, env = "CASESTORE_ROLE", value_enum, default_value = "all")]
    role: NodeRole,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum NodeRole {
    All,
    /// Requests, and no background work
    Api,
    /// Background work; it answers only health checks and metrics
    Worker,
}

impl Serve {
    pub async fn run(self, globals: &Globals) -> Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let config = globals.load_config()?;
        let scheme = config.scheme();
        let mut certificate = None;
        if let Some(settings) = &config.tls {
            certificate = Some(ServerCertificate::load(settings).await?);
        }
        if config.tls.is_some() || config.access_log.is_some() {
            // A hook that renews or rotates a file may send this to ask for a reload, and it would end the process.
            drop(signal(SignalKind::hangup())?);
        }
        let (folder, socket) = match lock_folder(DataFolder::open(&globals.data)).await {
            // Such nodes keep nothing in the folder, so any number may start beside each other.
            Err(_) if config.is_stateless() => lock_folder(DataFolder::scratch()).await?,
            locked => locked?,
        };
        let network = TcpListener::bind(&self.listen).await.with_context(|| {
            format!(
                "cannot listen on {}; choose another address with --listen",
                self.listen
            )
        })?;
        let address = network.local_addr()?;

        let runtime = node::open(&config, &folder, Holder::Server).await?;
        if self.role != NodeRole::All {
            check_work_can_be_shared(&runtime)?;
        }

        let mut options = casestore_server::Options::default();
        options.oidc = config.oidc.map(with_secret_from_environment);
        options.public_url = config.sharing.url;
        options.own_url = Some(format!("{scheme}://{address}"));
        options.access_log = config.access_log;
        options.embedding = config.embedding;
        let app = App::new(runtime.clone(), options)?;
        if self.role != NodeRole::Api {
            runtime.start(RunMode::Server).await?;
        }
        offer_first_token(runtime.repository(), scheme, address).await?;
        note(format_args!(
            "casestore is listening on {scheme}://{address}"
        ));
        let router = if self.role == NodeRole::Worker {
            app.health_router()
        } else {
            app.router()
        };

        let stop = CancellationToken::new();
        let network = network.tap_io(set_socket_options);
        let serve_network = async {
            let (settings, stop) = (&config.server, stop.clone());
            match certificate {
                Some(certificate) => {
                    casestore_server::serve_tls(network, router, settings, certificate, stop).await
                }
                None => casestore_server::serve_with(network, router, settings, stop).await,
            }
        };
        let serve_socket = casestore_server::serve(socket, app.owner_router(), stop.clone());
        let stop_on_signal = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            stop.cancel();
        };
        tokio::join!(serve_network, serve_socket, stop_on_signal);

        if let Err(error) = runtime.stop().await {
            tracing::warn!(%error, "cannot release this node's leases; they will expire by themselves");
        }
        Ok(())
    }
}

fn check_work_can_be_shared(runtime: &Runtime) -> Result<()> {
    if !runtime.repository().is_shared() {
        bail!(
            "RocksDB serves one node, which must do all the work; leave out --role, or use DynamoDB or HBase"
        );
    }
    if let Ok(engine) = runtime.indexes().engine()
        && engine.local_place().is_some()
    {
        bail!(
            "a Tantivy index can serve only one node, which must do all the work; leave out --role, or use a search server"
        );
    }
    Ok(())
}

/// A secret in the configuration comes first.
fn with_secret_from_environment(mut oidc: OidcSettings) -> OidcSettings {
    if oidc.client_secret.is_none()
        && let Ok(secret) = std::env::var("CASESTORE_OIDC_CLIENT_SECRET")
        && !secret.is_empty()
    {
        oidc.client_secret = Some(secret);
    }
    oidc
}

fn set_socket_options(connection: &mut TcpStream) {
    let _ = connection.set_nodelay(true);
    // Otherwise a client that stops reading would keep its connection for ever.
    #[cfg(target_os = "linux")]
    let _ =
        socket2::SockRef::from(&*connection).set_tcp_user_timeout(Some(Duration::from_secs(60)));
}

/// Waits for a command that has the folder, but not for another server.
async fn lock_folder(folder: Result<DataFolder>) -> Result<(DataFolder, UnixListener)> {
    let folder = folder?;
    for attempt in 0.. {
        match folder.try_hold(Holder::Server)? {
            Ok(socket) => return Ok((folder, socket)),
            Err(Holder::Server) => break,
            Err(Holder::Command) if attempt == POLLS_BEFORE_NOTICE => {
                note("waiting for another casestore command to finish with the data folder")
            }
            Err(Holder::Command) => {}
        }
        tokio::time::sleep(LOCK_POLL).await;
    }
    bail!(
        "another casestore server is already using {}; stop it, or give this one its own folder with --data",
        folder.root().display()
    )
}

/// Only a person at a terminal is shown a secret: a service's output goes to a log.
async fn offer_first_token(
    repository: &Repository,
    scheme: &str,
    address: SocketAddr,
) -> Result<()> {
    let admin = Actor::admin("admin");
    if !repository.tokens(&admin).await?.is_empty() {
        return Ok(());
    }
    if std::io::stderr().is_terminal() {
        let (secret, _) = repository
            .create_token(&admin, NewToken::new("admin", Role::Admin))
            .await?;
        note(format_args!(
            "Your admin token, shown only this once:\n\n  {secret}\n"
        ));
        if address.ip().is_loopback() || address.ip().is_unspecified() {
            note(format_args!(
                "On this machine, this address signs in with it:\n\n  {scheme}://localhost:{}/sign-in?token={secret}\n",
                address.port()
            ));
        }
    } else {
        note("there are no tokens yet; make one with `casestore token create NAME --role admin`");
    }
    Ok(())
}

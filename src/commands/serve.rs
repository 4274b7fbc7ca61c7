use std::{io::IsTerminal, time::Duration};

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use casestore_core::{Actor, NewToken, Repository, Role};
use casestore_server::App;
use clap::{Args, ValueEnum};
use tokio::{
    net::{TcpListener, UnixListener},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use super::Globals;
use crate::{
    data_folder::{DataFolder, Holder},
    node,
    output::note,
};

/// Run the web pages, the API, the follower and the crawler
#[derive(Args)]
#[command(
    after_help = "Examples:\n  casestore serve\n  casestore --data /var/lib/casestore serve --listen 0.0.0.0:7420"
)]
pub struct Serve {
    #[arg(
        long,
        env = "CASESTORE_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:7420"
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
        let (folder, socket) = match hold(DataFolder::open(&globals.data)).await {
            // Such nodes keep nothing in the folder, so any number may start beside each other.
            Err(_) if config.is_stateless() => hold(DataFolder::scratch()).await?,
            held => held?,
        };
        let network = TcpListener::bind(&self.listen).await.with_context(|| {
            format!(
                "cannot listen on {}; choose another address with --listen",
                self.listen
            )
        })?;
        let workers = node::open(&config, &folder, Holder::Server).await?;
        let indexes = workers.crawler().indexes();
        if self.role != NodeRole::All && !indexes.repository().is_shared() {
            bail!(
                "RocksDB serves one node, which must do all the work; leave out --role, or use DynamoDB"
            );
        }
        if self.role != NodeRole::All
            && indexes
                .engine()
                .is_ok_and(|engine| engine.local_place().is_some())
        {
            bail!(
                "a Tantivy index can serve only one node, which must do all the work; leave out --role, or use a search server"
            );
        }
        if self.role != NodeRole::Api {
            workers.start(casestore_search::Stay::Lasting).await?;
        }
        offer_first_token(indexes.repository(), network.local_addr()?).await?;
        let mut options = casestore_server::Options::default();
        options.oidc = config.oidc;
        if let Some(oidc) = &mut options.oidc {
            let secret = std::env::var("CASESTORE_OIDC_CLIENT_SECRET")
                .ok()
                .filter(|secret| !secret.is_empty());
            oidc.client_secret = oidc.client_secret.take().or(secret);
        }
        let app = App::new(workers.clone(), options)?;
        let stop = CancellationToken::new();
        note(format_args!(
            "casestore is listening on http://{}",
            network.local_addr()?
        ));
        let router = if self.role == NodeRole::Worker {
            app.health_router()
        } else {
            app.router()
        };
        tokio::join!(
            casestore_server::serve_with(
                network.tap_io(tune),
                router,
                &config.server,
                stop.clone()
            ),
            casestore_server::serve(socket, app.owner_router(), stop.clone()),
            async {
                tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
                stop.cancel();
            }
        );
        if let Err(error) = workers.stop().await {
            tracing::warn!(%error, "cannot hand this node's leases on; they will run out by themselves");
        }
        Ok(())
    }
}

fn tune(connection: &mut tokio::net::TcpStream) {
    let _ = connection.set_nodelay(true);
    // Otherwise a client that stops reading would keep its connection for ever.
    #[cfg(target_os = "linux")]
    let _ =
        socket2::SockRef::from(&*connection).set_tcp_user_timeout(Some(Duration::from_secs(60)));
}

async fn hold(folder: Result<DataFolder>) -> Result<(DataFolder, UnixListener)> {
    let folder = folder?;
    for attempt in 0.. {
        match folder.try_hold(Holder::Server)? {
            Ok(socket) => return Ok((folder, socket)),
            Err(Holder::Server) => break,
            Err(Holder::Command) if attempt == 20 => {
                note("waiting for another casestore command to finish with the data folder")
            }
            Err(Holder::Command) => {}
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    bail!(
        "another casestore server is already using {}; stop it, or give this one its own folder with --data",
        folder.root().display()
    )
}

/// Only a person at a terminal is shown a secret: a service's output goes to a log.
async fn offer_first_token(repository: &Repository, address: std::net::SocketAddr) -> Result<()> {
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
                "On this machine, this address signs in with it:\n\n  http://localhost:{}/sign-in?token={secret}\n",
                address.port()
            ));
        }
    } else {
        note("there are no tokens yet; make one with `casestore token create NAME --role admin`");
    }
    Ok(())
}

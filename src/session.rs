//! How a command reaches the API: at a URL, through the process that holds the data folder, or by
//! serving the folder itself for as long as it runs.

use std::{fs::File, time::Duration};

use anyhow::{Result, bail};
use casestore_crawler::Workers;
use casestore_server::App;
use tokio::{net::UnixListener, task::JoinHandle, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    client::Client,
    commands::Globals,
    config::Config,
    data_folder::{DataFolder, Holder},
    node,
};

/// For another process to finish opening or closing the folder.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Session {
    pub client: Client,
    place: Place,
}

/// What a command does where there is no repository yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Refuse,
    Create,
    /// It runs against an empty one that is thrown away.
    Pretend,
}

enum Place {
    Remote,
    Guest {
        _folder: DataFolder,
        _visit: File,
    },
    Host {
        folder: DataFolder,
        workers: Workers,
        stop: CancellationToken,
        server: JoinHandle<()>,
    },
}

impl Session {
    pub async fn open(globals: &Globals, if_absent: IfAbsent) -> Result<Self> {
        if let Some(url) = &globals.url {
            return Ok(Self {
                client: Client::remote(url, globals.token.as_deref())?,
                place: Place::Remote,
            });
        }
        let config = globals.load_config()?;
        let is_absent = config.store.kind.is_local() && !DataFolder::exists(&globals.data);
        if is_absent && if_absent == IfAbsent::Refuse {
            bail!(
                "there is no repository in {}; name yours with --data or --url, or start one with put, import or init",
                globals.data.display()
            );
        }
        let folder = if config.is_stateless() || is_absent && if_absent == IfAbsent::Pretend {
            DataFolder::scratch()?
        } else {
            DataFolder::open(&globals.data)?
        };
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(visit) = folder.try_visit().await?
                && let client = Client::local(&folder.socket())?
                && tokio::time::timeout(PATIENCE, client.is_answered()).await == Ok(true)
            {
                return Ok(Self {
                    client,
                    place: Place::Guest {
                        _folder: folder,
                        _visit: visit,
                    },
                });
            }
            if let Ok(listener) = folder.try_hold(Holder::Command)? {
                return Self::host(&config, folder, listener).await;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        bail!(
            "another casestore holds {} and does not answer; stop it and try again",
            globals.data.display()
        )
    }

    async fn host(config: &Config, folder: DataFolder, listener: UnixListener) -> Result<Self> {
        let workers = node::open(config, &folder, Holder::Command).await?;
        let mut options = casestore_server::Options::default();
        options.workers_on_demand = true;
        let stop = CancellationToken::new();
        let server = tokio::spawn(casestore_server::serve(
            listener,
            App::new(workers.clone(), options)?.owner_router(),
            stop.clone(),
        ));
        Ok(Self {
            client: Client::local(&folder.socket())?,
            place: Place::Host {
                folder,
                workers,
                stop,
                server,
            },
        })
    }

    pub async fn close(self) -> Result<()> {
        drop(self.client);
        let Place::Host {
            folder,
            workers,
            stop,
            server,
        } = self.place
        else {
            return Ok(());
        };
        let _no_guests = folder.see_guests_out().await?;
        stop.cancel();
        server.await?;
        workers.stop().await?;
        workers.crawler().indexes().tidy_up().await?;
        Ok(())
    }
}

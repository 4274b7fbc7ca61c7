//! The server's side of one worker.

use std::{ffi::OsString, io, os::unix::process::ExitStatusExt, process::Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use tokio::{
    fs::File,
    io::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::{
    Settings,
    job::{Answer, Request, Setup},
    scratch::Scratch,
};

/// All that a worker is told of the server's environment.
const INHERITED: [&str; 2] = ["PATH", "TESSDATA_PREFIX"];

const BLOCK_BYTES: usize = 256 * 1024;
/// For the page ends, the names of fields and the list of unread parts.
const OTHER_REPLY_BYTES: u64 = 16 << 20;

pub(crate) enum WorkerError {
    TimedOut,
    Crashed(&'static str),
    /// Told to stop from outside, as at a shutdown. The file is not to blame.
    Stopped,
}

/// It is killed, with everything that it started, when this is dropped.
pub(crate) struct Worker {
    child: Child,
    group: Option<Pid>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    pub files_done: u32,
    _scratch: Scratch,
}

impl Worker {
    pub async fn start(command: &[OsString], setup: &Setup) -> io::Result<Self> {
        let (program, arguments) = command
            .split_first()
            .ok_or_else(|| io::Error::other("no worker program is named"))?;
        let scratch = Scratch::new()?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear();
        for name in INHERITED {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        command
            .env("TMPDIR", scratch.path())
            .env("HOME", scratch.path())
            .env("LANG", "C.UTF-8")
            // By default the allocator reserves a gigabyte at once, which would count against the limit on memory.
            .env("MIMALLOC_ARENA_RESERVE", "32MiB")
            .env("OMP_THREAD_LIMIT", "1");
        let mut child = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;

        let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(io::Error::other("a worker has no pipes"));
        };
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let mut worker = Self {
            child,
            group,
            input,
            output: BufReader::with_capacity(BLOCK_BYTES, output),
            files_done: 0,
            _scratch: scratch,
        };
        worker.send(setup).await?;
        Ok(worker)
    }

    async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.input
            .write_all((serde_json::to_string(message)? + "\n").as_bytes())
            .await
    }

    /// The answer, and the file that came with it.
    pub async fn run<T: Answer>(
        &mut self,
        request: &Request,
        files: &mut [&mut File],
        settings: &Settings,
    ) -> Result<(T, Option<File>), WorkerError> {
        let exchange = async {
            self.send(request).await?;
            for (file, size) in files.iter_mut().zip(request.file_sizes()) {
                file.rewind().await?;
                let mut content = BufReader::with_capacity(BLOCK_BYTES, file.take(size));
                tokio::io::copy_buf(&mut content, &mut self.input).await?;
            }
            self.receive(settings).await
        };
        match tokio::time::timeout(request.timeout(settings), exchange).await {
            Ok(Ok(answer)) => {
                self.files_done += 1;
                Ok(answer)
            }
            Ok(Err(_)) => Err(self.kill_and_diagnose().await),
            Err(_) => Err(WorkerError::TimedOut),
        }
    }

    async fn receive<T: Answer>(&mut self, settings: &Settings) -> io::Result<(T, Option<File>)> {
        let mut line = Vec::new();
        // JSON at most doubles text that has no control characters, and the fields may be as long again.
        (&mut self.output)
            .take(4 * settings.max_text_bytes() as u64 + OTHER_REPLY_BYTES)
            .read_until(b'\n', &mut line)
            .await?;
        let answer: T = serde_json::from_slice(&line)?;
        let Some(size) = answer.file_size() else {
            return Ok((answer, None));
        };

        let mut file = File::from_std(tempfile::tempfile()?);
        let mut content = (&mut self.output).take(size.min(settings.max_file_bytes()));
        if tokio::io::copy_buf(&mut content, &mut file).await? < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.rewind().await?;
        Ok((answer, Some(file)))
    }

    /// Ends a worker that gave no valid answer, and tells why from the signal that ended it.
    async fn kill_and_diagnose(&mut self) -> WorkerError {
        self.kill();
        let status = self.child.wait().await.ok();
        let signal = status.and_then(|status| status.signal());
        match signal.and_then(Signal::from_named_raw) {
            Some(Signal::TERM | Signal::INT) => WorkerError::Stopped,
            Some(Signal::ABORT | Signal::KILL) => {
                WorkerError::Crashed("crashed or ran out of memory")
            }
            _ => WorkerError::Crashed("crashed"),
        }
    }

    /// Called before the worker is waited for, while its ID cannot belong to anything else.
    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

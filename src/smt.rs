//! Talking to the `z3` program. Starting it costs more than most questions do, so each thread keeps
//! one running.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// Scripts limit z3 by its own count of work. Some of its arithmetic is not counted, so there is a
/// limit in seconds as well.
const LAST_RESORT: Duration = Duration::from_secs(20);
/// z3 echoes this after each answer.
const END: &str = "end of answer";

thread_local! {
    static RUNNING: RefCell<Option<Solver>> = const { RefCell::new(None) };
}

struct Solver {
    program: PathBuf,
    child: Child,
    scripts: Sender<String>,
    lines: Receiver<String>,
}

/// What `program` prints for an SMT-LIB script, or why it did not answer. A script that starts with
/// `(reset)` does not depend on earlier ones.
pub(crate) fn ask(program: &Path, script: &str) -> Result<String, String> {
    let running = RUNNING.take().filter(|solver| solver.program == program);
    let solver =
        running.map_or_else(|| Solver::start(program), Ok).map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("the solver `{}` was not found", program.display()),
            _ => format!("the solver `{}` did not run: {error}", program.display()),
        })?;
    // If it has stopped reading, what it printed says why.
    _ = solver.scripts.send(format!("{script}\n(echo \"{END}\")\n"));
    let (deadline, mut answer) = (Instant::now() + LAST_RESORT, String::new());
    loop {
        match solver.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) if line.trim().trim_matches('"') == END => break,
            Ok(line) => answer += &(line + "\n"),
            Err(RecvTimeoutError::Timeout) => return Err("the solver gave up".into()),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(format!("the solver stopped, having said `{}`", answer.trim()));
            }
        }
    }
    RUNNING.set(Some(solver));
    Ok(answer)
}

impl Solver {
    fn start(program: &Path) -> std::io::Result<Self> {
        let mut command = Command::new(program);
        command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(ErrorKind::BrokenPipe)?;
        let ((scripts, unwritten), (read, lines)) = (mpsc::channel::<String>(), mpsc::channel());
        thread::spawn(move || unwritten.iter().try_for_each(|it| input.write_all(it.as_bytes())));
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| read.send(it))
        });
        Ok(Self { program: program.into(), child, scripts, lines })
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

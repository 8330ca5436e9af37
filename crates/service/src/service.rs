//! Starting a service's threads, and ending them in order.

use std::fs::File;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use osmtide_formats::{Lock, RealDisk, make_folder};
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_replication::{ClaimedPosition, Ending, lock};
use sd_notify::NotifyState;

use crate::back_off::BackOff;
use crate::board::{Board, FollowerFacts, Phase};
use crate::config::Config;
use crate::remedy::Invocation;
use crate::runner::Runner;
use crate::sizes::Surveyor;
use crate::supervisor::{Supervisor, notify};
use crate::task::Turn;
use crate::updater::Updater;
use crate::web::Bound;

/// How long a follower may go on after the first signal. One that is cut short repeats its work at the next start.
const FOLLOWER_GRACE: Duration = Duration::from_secs(10);
/// How long a thread gets to close its files. One that waits for a stalled server has nothing to lose.
const CLOSING_GRACE: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(5);

/// A service that has its locks and its port, and is ready to run.
pub struct Service {
    board: Arc<Board>,
    supervisor: Supervisor,
    surveyor: Surveyor,
    site: Option<Bound>,
    updater: Updater,
    /// How opening the replica went.
    opened: Result<()>,
    runners: Vec<Runner>,
    _lock: Lock,
}

/// Steers a [`Service`] from another thread.
#[derive(Clone)]
pub struct Control(Arc<Board>);

impl Control {
    /// Ends the service after the commit in hand.
    pub fn finish(&self) {
        self.0.change(|facts| facts.phase = facts.phase.max(Phase::Finishing));
    }

    /// Ends the service now. The commit in hand then takes effect whole or not at all, as after a crash.
    pub fn end(&self) {
        self.0.change(|facts| facts.phase = Phase::Ending);
    }

    /// Cuts every wait short: the interval, a back-off, a halt.
    pub fn try_again(&self) {
        self.0.change(|facts| facts.nudges += 1);
    }
}

impl Service {
    /// Takes the locks and binds the port.
    ///
    /// A mistake in the setup is an error. A fault that needs a person is not: the service will run, halted.
    pub fn new(mut config: Config) -> Result<Self> {
        if config.query.is_some() && config.arguments.listen.is_none() {
            return Err(Error::usage("the config has a [query] table, and no address to answer at")
                .with_hint("add a line like `listen = 9187` above its first table"));
        }
        let _lock = lock_service(&config)?;
        let board = board_for(&config);
        let site =
            config.arguments.listen.map(|address| Bound::new(address, &config, Arc::clone(&board))).transpose()?;
        let supervisor = Supervisor::new(&config);
        let surveyor = Surveyor::new(&config);
        let mut runners = take_runners(&mut config, &board)?;
        let start = Invocation { has_config: config.file.is_some(), is_service: true };
        let mut updater = Updater::new(config, start, runners.iter().map(Runner::holder).collect(), Arc::clone(&board));
        let opened = match updater.open() {
            Err(error) if !error.kind().needs_person() => return Err(error),
            opened => opened,
        };
        for runner in &mut runners {
            runner.prepare().or_else(|error| if opened.is_ok() { Err(error) } else { Ok(()) })?;
        }
        Ok(Self { board, supervisor, surveyor, site, updater, opened, runners, _lock })
    }

    /// A handle for whoever receives signals.
    pub fn control(&self) -> Control {
        Control(Arc::clone(&self.board))
    }

    /// Runs until a [`Control`] ends the service. Threads may be left, so the process should end then.
    pub fn run(self) -> Result<()> {
        let Self { board, mut supervisor, mut surveyor, site, updater, opened, runners, _lock } = self;
        surveyor.measure(&board);
        let listen = site.map(Bound::serve).transpose()?.map(|address| format!("http://{address}/"));
        let server = board.lock().server.as_ref().map(ToString::to_string);
        tracing::info!(server, listen, "following");
        let updater = thread::spawn(|| updater.run(opened));
        let followers: Vec<_> = runners.into_iter().map(|runner| thread::spawn(|| runner.run())).collect();
        let measured = Arc::clone(&board);
        thread::spawn(move || surveyor.run(&measured));
        notify(NotifyState::Ready);

        while !board.lock().is_stopping() {
            if updater.is_finished() && !board.lock().is_stopping() {
                return Err(Error::new(ErrorKind::Io, "the update loop crashed; the log has the place"));
            }
            let seen = board.lock().changes;
            supervisor.look(&board);
            board.wait(supervisor.tick(), |facts| facts.changes != seen);
        }
        notify(NotifyState::Stopping);
        tracing::info!("stopping after the commit in hand; a second signal stops at once");
        let followers_ended = || followers.iter().all(JoinHandle::is_finished);
        let mut linger = |most: Duration, done: &dyn Fn() -> bool| {
            let began = Instant::now();
            while !done() && began.elapsed() < most && !board.wait(GLANCE, |facts| facts.phase == Phase::Ending) {
                supervisor.look(&board);
            }
        };
        linger(Duration::MAX, &|| board.lock().committing.is_none() || updater.is_finished());
        linger(CLOSING_GRACE, &|| updater.is_finished());
        linger(FOLLOWER_GRACE, &followers_ended);

        // A follower that is still at work gets a moment to kill its command.
        board.change(|facts| facts.phase = Phase::Ending);
        let began = Instant::now();
        while !followers_ended() && began.elapsed() < CLOSING_GRACE / 4 {
            thread::sleep(GLANCE);
        }
        let sequence = board.lock().claim.sequence;
        tracing::info!(sequence = sequence.map(|sequence| sequence.0), "stopped");
        Ok(())
    }
}

/// Brings the replica to the stream's head and then each follower to the replica, without waiting or listening.
///
/// The followers run even after a failed update, for what it did commit. The first error is the result.
pub fn follow_once(mut config: Config) -> Result<(ClaimedPosition, Ending)> {
    let _lock = lock_service(&config)?;
    let board = board_for(&config);
    let mut runners = take_runners(&mut config, &board)?;
    let start = Invocation { has_config: config.file.is_some(), is_service: false };
    let mut updater = Updater::new(config, start, runners.iter().map(Runner::holder).collect(), Arc::clone(&board));
    updater.open()?;
    runners.iter_mut().try_for_each(Runner::prepare)?;
    let updated = updater.only_round();
    let mut outcomes = Vec::new();
    for rank in 0..runners.len() {
        let due = runners.extract_if(.., |runner| runner.rank() == rank);
        let threads = Vec::from_iter(due.map(|runner| thread::spawn(|| runner.run_once())));
        outcomes.extend(threads.into_iter().map(JoinHandle::join));
    }
    let ending = updated?;
    outcomes.into_iter().try_for_each(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
    Ok((board.lock().claim.clone(), ending))
}

/// The service has a lock of its own, since it lets go of the replica's while halted and its followers run on.
fn lock_service(config: &Config) -> Result<Lock> {
    File::open(&config.replica).map_err(|error| Error::io("open", &config.replica, error))?;
    let folder = config.folder();
    make_folder(&RealDisk, &folder)?;
    lock(&folder.join("service"))
}

fn board_for(config: &Config) -> Arc<Board> {
    let followers = config.followers.iter().map(|(it, _)| FollowerFacts::new(it.name(), &it.kind, it.after.clone()));
    Arc::new(Board::new(followers.collect()))
}

fn take_runners(config: &mut Config, board: &Arc<Board>) -> Result<Vec<Runner>> {
    let leaders = config.followers.iter().map(|(schedule, _)| config.leaders(schedule)).collect::<Result<Vec<_>>>()?;
    let mut runners = Vec::new();
    for ((schedule, task), leaders) in std::mem::take(&mut config.followers).into_iter().zip(leaders) {
        let turn = Turn::new(Arc::clone(board), runners.len(), schedule.name(), &config.replica, &config.folder());
        let back_off = BackOff::new(config.arguments.interval, config.arguments.max_back_off);
        runners.push(Runner::new(schedule, task, turn, leaders, back_off));
    }
    Ok(runners)
}

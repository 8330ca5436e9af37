//! Results on standard output; progress, warnings and errors on standard error.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use osmtide_model::{Error, ErrorKind, Progress, Result, redact};
use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::cli::service_log;

/// Work that ends sooner than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Common options", next_display_order = 1000)]
pub struct TerminalOptions {
    /// Print the result as JSON, or as JSON Lines for a list
    #[arg(short, long, global = true)]
    json: bool,
    /// Log each step
    #[arg(short, long, global = true, overrides_with = "verbose")]
    verbose: bool,
    /// Show no progress bar
    #[arg(long, global = true, overrides_with = "progress")]
    no_progress: bool,
    /// Show a progress bar on a terminal (the default)
    #[arg(long, global = true, hide = true)]
    progress: bool,
}

pub struct Terminal {
    pub json: bool,
    bar: ProgressBar,
}

impl Terminal {
    /// Also routes the libraries' logs to standard error.
    pub fn new(options: TerminalOptions) -> Self {
        let shown = !options.no_progress && io::stderr().is_terminal();
        let target = if shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let style =
            ProgressStyle::with_template("{msg:10} {wide_bar} {percent:>3}% {eta:>4}").expect("a valid template");
        let bar = ProgressBar::with_draw_target(None, target).with_style(style);
        let log_bar = bar.clone();
        tracing_subscriber::fmt()
            .with_max_level(Level::INFO)
            .with_writer(move || AboveBar(log_bar.clone()))
            .event_format(LogStyle { verbose: options.verbose })
            .init();
        Self { json: options.json, bar }
    }

    pub fn progress(&self) -> Progress {
        if self.bar.is_hidden() {
            return Progress::default();
        }
        let bar = self.bar.clone();
        let started = Instant::now();
        Progress::new(move |step, done, total| {
            if started.elapsed() < BAR_DELAY || total == 0 {
                return;
            }
            if bar.message() != step || bar.length() != Some(total) || done < bar.position() {
                bar.reset();
                bar.set_length(total);
                bar.set_message(step);
            }
            bar.set_position(done);
        })
    }

    /// Prints a result, as one line of JSON if that was asked for and otherwise as `text`.
    pub fn result(&self, json: &impl Serialize, text: impl Display) -> Result<()> {
        if self.json { self.print(serde_json::to_string(json).map_err(io::Error::from)?) } else { self.print(text) }
    }

    pub fn print(&self, text: impl Display) -> Result<()> {
        self.clear_bar();
        Ok(writeln!(io::stdout(), "{text}")?)
    }

    /// Prints to standard error, for a command whose standard output holds something else.
    pub fn remark(&self, text: impl Display) -> Result<()> {
        self.clear_bar();
        Ok(writeln!(io::stderr(), "{text}")?)
    }

    pub fn report(&self, error: &Error) {
        self.clear_bar();
        // A reader such as `head` has seen enough. That needs no words.
        if error.kind() == ErrorKind::Io && error.to_string().starts_with("Broken pipe") {
            return;
        }
        if service_log::FORMAT.get().is_some() {
            return tracing::error!(hint = error.command_hint(), "{error}");
        }
        let hint = error.command_hint().map_or_else(String::new, |hint| format!("hint: {hint}\n"));
        let text = redact(&format!("error: {error}\n{hint}"));
        let _nowhere_to_say_it = io::stderr().write_all(printable(&text).as_bytes());
    }

    fn clear_bar(&self) {
        if self.bar.length().is_some() {
            self.bar.finish_and_clear();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear_bar();
    }
}

/// Keeps text from files and servers from steering the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// Like [`printable`], for text that must not pass for another line of a result.
pub fn one_line(text: &str) -> String {
    printable(&text.replace('\n', "\\n"))
}

/// `1 diff`, `2 diffs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The value, or `unknown`.
pub fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or_else(|| "unknown".to_owned(), |value| printable(&value.to_string()))
}

struct AboveBar(ProgressBar);

impl Write for AboveBar {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Plain sentences, unless the process is a service.
struct LogStyle {
    verbose: bool,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for LogStyle {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        if let Some(format) = service_log::FORMAT.get() {
            return service_log::write(*format, event, &mut out);
        }
        match *event.metadata().level() {
            Level::ERROR => out.write_str("error: ")?,
            Level::WARN => out.write_str("warning: ")?,
            _ if self.verbose => {}
            _ => return Ok(()),
        }
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        writeln!(out, "{}", printable(&redact(&text)))
    }
}

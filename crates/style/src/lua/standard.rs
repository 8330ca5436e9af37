//! Lua's own library as a style finds it, and the limits that it runs under.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use mlua::state::{GcGenParams, GcMode};
use mlua::{HookTriggers, Lua, Table, Value, VmState};

use super::{OWN_CHUNK, Shared, refuse};
use crate::{Print, Style};

/// The instructions between two looks at the budget.
const STRIDE: u32 = 50_000;

/// The instructions that one call may take.
pub(super) struct InstructionLimit {
    limit: u64,
    used: Cell<u64>,
}

impl InstructionLimit {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, used: Cell::new(0) }
    }

    pub(super) fn renew(&self) {
        self.used.set(0);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.used.get() > self.limit
    }

    fn check(&self) -> mlua::Result<()> {
        if self.is_spent() {
            return refuse(format_args!(
                "the style seems to loop: one call took more than {} instructions",
                self.limit
            ));
        }
        Ok(())
    }
}

pub(super) fn install(
    lua: &Lua,
    style: &Style,
    shared: &Rc<Shared>,
    budget: &Rc<InstructionLimit>,
) -> mlua::Result<()> {
    lua.set_memory_limit(style.limits.memory)?;
    // Nearly all that a callback makes is garbage when it returns.
    lua.gc_set_mode(GcMode::Generational(GcGenParams::default()));
    let counted = budget.clone();
    lua.set_global_hook(HookTriggers::new().every_nth_instruction(STRIDE), move |lua, _| {
        counted.used.set(counted.used.get() + u64::from(STRIDE));
        if counted.is_spent() {
            // From now on every instruction fails, so that `pcall` cannot carry on.
            let spent = counted.clone();
            let fail = move |_: &Lua, _: &mlua::debug::Debug| spent.check().map(|()| VmState::Continue);
            lua.set_global_hook(HookTriggers::new().every_nth_instruction(1), fail)?;
        }
        counted.check().map(|()| VmState::Continue)
    })?;

    let debug = debug_library(lua)?;
    lua.globals().set("debug", &debug)?;
    lua.register_module("debug", debug)?;

    let shared = shared.clone();
    let folder = style.folder();
    let folder_name = folder.to_string_lossy().into_owned();
    let note_file = lua.create_function(move |_, path: String| {
        shared.sources.borrow_mut().note(Path::new(&path), &folder);
        Ok(())
    })?;
    let printing = match style.print {
        Print::Stdout => "stdout",
        Print::Stderr => "stderr",
        Print::Nowhere => "nowhere",
    };
    lua.load(include_str!("standard.lua")).set_name(OWN_CHUNK).call((note_file, folder_name, printing))
}

/// The two functions of `debug` that styles use, to find their own files and to word their errors. The others could
/// corrupt the process, or lift the limits.
fn debug_library(lua: &Lua) -> mlua::Result<Table> {
    let get_info = |lua: &Lua, level: usize| {
        let info = lua.inspect_stack(level, |frame| {
            let source = frame.source();
            let info = lua.create_table()?;
            info.set("source", source.source.as_deref())?;
            info.set("short_src", source.short_src.as_deref())?;
            info.set("linedefined", source.line_defined)?;
            info.set("what", source.what)?;
            info.set("name", frame.names().name.as_deref())?;
            info.set("currentline", frame.current_line())?;
            Ok(info)
        });
        info.transpose()
    };
    let traceback = |lua: &Lua, (message, level): (Value, Option<usize>)| {
        let message = if message.is_nil() { None } else { Some(message.to_string()?) };
        lua.traceback(message.as_deref(), level.unwrap_or(1))
    };
    lua.create_table_from([("getinfo", lua.create_function(get_info)?), ("traceback", lua.create_function(traceback)?)])
}

//! Turns the settings into a compiler and its threads.

use std::num::NonZero;
use std::path::Path;

use jobserver::{Acquired, Client};
use rayon::ThreadPoolBuilder;

use super::Failure;
use super::arguments::Settings;
use crate::{Compiler, Pipeline, Registry, Target, Toolchain};

pub(super) struct Session {
    pub(super) compiler: Compiler,
    #[cfg(feature = "wasm")]
    pub(super) bounds_checks: bool,
    pub(super) descriptor: Option<String>,
    /// make's leave for each thread but the first.
    tokens: Vec<Acquired>,
}

impl Session {
    /// `features` are those to use if the settings name none.
    pub(super) fn new(
        settings: &Settings,
        features: &str,
        registry: &Registry,
    ) -> Result<Self, Failure> {
        let (threads, tokens) = threads(settings.jobs);
        let target = settings.target.as_deref().map_or_else(Target::host, Target::parse)?;
        let usual = Some(features).filter(|features| !features.is_empty() && target.is_host());
        let target = match settings.features.as_deref().or(usual) {
            Some(features) => target.with_features(features)?,
            None => target,
        };
        let pipeline = match &settings.pipeline {
            Some(path) => Pipeline::read(path, registry)?,
            None => {
                let preset = format!("O{}", settings.level.as_deref().unwrap_or("2"));
                Pipeline::parse(Pipeline::preset_text(&preset)?, &preset, registry)?
            }
        };
        let mut compiler = Compiler::new(target, pipeline).with_verification(settings.verify);
        // Where the system gives no threads, one still does the work.
        if threads > 1
            && let Ok(pool) =
                ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build()
        {
            compiler = compiler.with_pool(pool.into());
        }
        Ok(Self {
            compiler,
            #[cfg(feature = "wasm")]
            bounds_checks: settings.bounds_checks,
            descriptor: None,
            tokens,
        })
    }

    pub(super) fn toolchain(&self, linker: Option<&Path>) -> Toolchain {
        let toolchain = Toolchain::new(self.compiler.target());
        linker.into_iter().fold(toolchain, Toolchain::with_compiler)
    }

    /// Gives make its tokens back.
    pub(super) fn end_parallel_work(&mut self) {
        self.tokens.clear();
    }
}

/// Under make, takes what tokens are free just now: waiting would take longer than compiling.
fn threads(jobs: Option<u16>) -> (usize, Vec<Acquired>) {
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    // SAFETY: no file is open yet, so the descriptors that the environment names are make's or none.
    let server = (jobs != Some(1)).then(|| unsafe { Client::from_env_ext(true) }.client.ok());
    let wanted = jobs.map_or_else(cores, usize::from);
    let Some(server) = server.flatten() else { return (wanted, Vec::new()) };
    let take = |_| match server.try_acquire() {
        Ok(token) => token,
        Err(_) => {
            server.available().ok().filter(|&free| free > 0).and_then(|_| server.acquire().ok())
        }
    };
    let tokens: Vec<_> = (1..wanted).map_while(take).collect();
    (1 + tokens.len(), tokens)
}

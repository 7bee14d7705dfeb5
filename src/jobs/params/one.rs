//! One parameter at a time: reading it, setting it, and finding its name.

use std::fmt::Display;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::value_like;
use crate::board::metadata::{ParamInfo, ParamTable};
use crate::harness::{Access, Bench, Job, OrFail, Stop};
use crate::model::EventKind;
use crate::protocol::params::{self, MAX_NAME_BYTES, Value};
use crate::protocol::shell::Risk;
use crate::text;

/// Shows a parameter's value, and then what it means.
#[derive(Debug, Serialize, Deserialize)]
pub struct Get(pub String);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Set {
    pub name: String,
    pub value: String,
    /// Even outside its documented range.
    pub force: bool,
    /// What it may do to the outputs without a question.
    pub allowed: Option<Risk>,
}

/// Lists the parameters that have all of these words in their names or descriptions.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Find {
    pub words: String,
    /// Only those that differ from their defaults.
    pub changed: bool,
}

impl Job for Get {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let table = table(bench, "descriptions").await;
            let (name, value) = read(bench, &self.0, table.as_deref()).await?;
            let info = table.as_ref().and_then(|table| table.get(&name));
            print(bench, format_args!("{name} = {}", show(info, value)));
            for paragraph in info.iter().flat_map(|info| info.describe()) {
                print(bench, format_args!("  {paragraph}"));
            }
            Ok(())
        }
        .boxed()
    }

    fn access(&self) -> Access {
        Access::AsFound
    }
}

impl Job for Set {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn reboots(&self) -> bool {
        false
    }
}

impl Set {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        const CHECK: &str = "set";
        let table = table(bench, "ranges").await;
        let (name, before) = read(bench, &self.name, table.as_deref()).await?;
        let typed = self.value.trim();
        if !typed.parse().is_ok_and(f32::is_finite) {
            let typed = text::excerpt(typed);
            return Err(Stop::skip(format_args!("`{typed}` is not a number such as 4 or 0.25")));
        }
        let value = value_like(before, &name, typed).map_err(Stop::skip)?;
        let info = table.as_ref().and_then(|table| table.get(&name));
        match info.and_then(|info| info.objection(value)) {
            Some(objection) if self.force => bench.warn(format_args!("{name}: {objection}")),
            Some(objection) => {
                return Err(Stop::skip(format_args!(
                    "{name}: {objection}; --force sets it all the same"
                )));
            }
            None => {}
        }
        bench
            .consent_to(&format!("param set {name} {value}"), self.allowed)
            .await
            .map_err(Stop::skip)?;
        params::write(bench.link(), &name, value).await.or_fail(CHECK)?;
        bench.board.save_params().await.or_fail(CHECK)?;
        let when = if info.is_some_and(|it| it.reboot_required) {
            "; it takes effect after a reboot"
        } else {
            ""
        };
        bench.pass(CHECK, format_args!("{name}: {before} -> {}, saved{when}", show(info, value)));
        Ok(())
    }
}

impl Job for Find {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        async move {
            let table = table(bench, "descriptions and defaults").await;
            if self.changed && table.is_none() {
                return Err(Stop::skip(
                    "the defaults are not known; `param show -c` in the shell has the changes",
                ));
            }
            let mut count = 0;
            for (name, value) in super::download(bench).await? {
                let info = table.as_ref().and_then(|table| table.get(&name));
                let is_changed = info.is_some_and(|info| info.differs_from_default(value));
                if ParamInfo::is_found(&name, info, &self.words) && (is_changed || !self.changed) {
                    let summary = info.map(ParamInfo::summary).unwrap_or_default();
                    let line = format!(
                        "{:MAX_NAME_BYTES$} {:20} {summary}",
                        text::one_line(&name),
                        show(info, value)
                    );
                    print(bench, line.trim_end());
                    count += 1;
                }
            }
            if count == 0 {
                Err(Stop::fail("find", "no parameter that the board uses matches the search"))
            } else {
                Ok(())
            }
        }
        .boxed()
    }

    fn access(&self) -> Access {
        Access::AsFound
    }
}

/// Warns of what will be `lacking` if the board has no metadata.
pub(super) async fn table(bench: &Bench, lacking: &str) -> Option<Arc<ParamTable>> {
    bench.doing("reading the parameters' descriptions");
    let served = bench.board.param_table().await;
    served
        .inspect_err(|cause| {
            bench.warn(format_args!("the parameters' {lacking} are not known, since {cause}"));
        })
        .ok()
}

async fn read(
    bench: &Bench,
    typed: &str,
    table: Option<&ParamTable>,
) -> Result<(String, Value), Stop> {
    let name = typed.trim().to_uppercase();
    let is_name = (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_name
        && let Some(value) = params::read_if_present(bench.link(), &name).await.or_fail("read")?
    {
        return Ok((name, value));
    }
    let nearest = text::nearest(&name, table.iter().flat_map(|it| it.iter()).map(|(name, _)| name));
    let hint = nearest.map(|nearest| format!("; the nearest is {nearest}")).unwrap_or_default();
    Err(Stop::skip(format_args!("the board has no parameter {}{hint}", text::excerpt(&name))))
}

fn show(info: Option<&ParamInfo>, value: Value) -> String {
    info.map_or_else(|| value.to_string(), |info| info.show(value))
}

fn print(bench: &Bench, line: impl Display) {
    bench.emit(EventKind::Output { text: line.to_string() });
}

//! How the tests of a run differ from those that a profile prescribes.

mod strictness;
#[cfg(test)]
mod tests;

use clap::Arg;

use crate::harness::PlannedTest;
use crate::model::Override;
use crate::text;

/// A test that the profile lacks adds to it, and is no override.
pub fn of_queue(prescribed: &[PlannedTest], queue: &[PlannedTest]) -> Vec<Override> {
    let mut unmatched: Vec<_> = queue.iter().filter(|test| !test.skipped).collect();
    let mut overrides = Vec::new();
    for wanted in prescribed {
        let place = unmatched.iter().position(|test| test.kind.name() == wanted.kind.name());
        match place.map(|place| unmatched.remove(place)) {
            Some(test) => {
                overrides.extend(of_options(wanted, &test.arguments()));
                overrides.extend(of_warn_only(wanted, test.warn_only.names()));
            }
            None => overrides.push(Override {
                test: wanted.kind.name().to_owned(),
                subject: None,
                detail: "left out".to_owned(),
                loosens: true,
            }),
        }
    }
    overrides
}

/// `arguments` are those that the test ran with, as [`PlannedTest::arguments`] gives them.
pub fn of_options(wanted: &PlannedTest, arguments: &[String]) -> Vec<Override> {
    let wanted_arguments = wanted.arguments();
    let changed = |option: &Arg| {
        let name = option.get_long()?;
        let prescribed = value(option, &wanted_arguments);
        let used = value(option, arguments);
        let number = |value: &Option<String>| value.as_ref()?.parse::<f64>().ok();
        if prescribed == used || number(&used).is_some_and(|it| Some(it) == number(&prescribed)) {
            return None;
        }
        let loosens = strictness::is_looser(name, prescribed.as_deref(), used.as_deref());
        let [used, prescribed] = [used, prescribed].map(|value| match value {
            Some(value) => format!("`{}`", text::one_line(&value)),
            None => "unset".to_owned(),
        });
        Some(Override {
            test: wanted.kind.name().to_owned(),
            subject: Some(name.to_owned()),
            detail: format!("{used} instead of {prescribed}"),
            loosens,
        })
    };
    wanted.kind.command().get_arguments().filter_map(changed).collect()
}

/// `names` are the checks and counters that the test was only to warn of.
pub fn of_warn_only<'a>(
    wanted: &PlannedTest,
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = Override> {
    names.filter(|name| wanted.warn_only.reason_for(name).is_none()).map(|name| Override {
        test: wanted.kind.name().to_owned(),
        subject: Some(name.to_owned()),
        detail: "made a warning by `warn_only`".to_owned(),
        loosens: true,
    })
}

/// What `arguments` or the default make of an option.
fn value(option: &Arg, arguments: &[String]) -> Option<String> {
    let flag = format!("--{}", option.get_long()?);
    if !option.get_action().takes_values() {
        return Some(arguments.contains(&flag).to_string());
    }
    let given = arguments.iter().find_map(|it| it.strip_prefix(&flag)?.strip_prefix('='));
    let default = || Some(option.get_default_values().first()?.to_string_lossy().into_owned());
    given.map(str::to_owned).or_else(default)
}

use super::*;
use crate::suite;

/// `spec` reads `name option=value ...`.
fn test(spec: &str) -> PlannedTest {
    let mut words = spec.split(' ');
    let mut test = PlannedTest::new(suite::find(words.next().unwrap()).unwrap());
    for (option, value) in words.map(|word| word.split_once('=').unwrap()) {
        test.set(option, value).unwrap();
    }
    test
}

fn listed(prescribed: &[PlannedTest], queue: &[PlannedTest]) -> Vec<String> {
    of_queue(prescribed, queue).iter().map(ToString::to_string).collect()
}

#[test]
fn an_option_loosens_only_if_it_moves_the_easy_way() {
    for (name, wanted, used, loosens) in [
        ("boot_health", " min-free-ram=40", " min-free-ram=0", Some(true)),
        ("boot_health", " min-free-ram=40", "", Some(true)),
        ("boot_health", " min-free-ram=40", " min-free-ram=40.0", None),
        ("boot_health", "", " min-free-ram=5", None),
        ("boot_health", "", " min-free-ram=50", Some(false)),
        ("boot_health", "", " warn-idle=0", Some(false)),
        ("boot_health", "", " allow-fault-files=true", Some(true)),
        ("boot_health", " allow-fault-files=true", "", Some(false)),
        ("boot_health", "", " require-wq=wq:rate_ctrl", Some(true)),
        ("boot_health", " require-topics=a", " require-topics=b,a", Some(false)),
        ("boot_health", "", " estimator-topic=", Some(true)),
        ("reboot_loop", "", " iterations=1", Some(true)),
        ("reboot_loop", "", " cycle-timeout=600", Some(true)),
        ("soak", "", " max-load=50", Some(false)),
        ("hardware_inventory", "", " gravity=9..10", Some(false)),
        ("hardware_inventory", "", " gravity=9..20", Some(true)),
        ("hardware_inventory", "", " min-card=100", Some(false)),
        ("hardware_inventory", " min-card=100", "", Some(true)),
        ("hardware_inventory", " require-prearm=true", "", Some(true)),
        ("hardware_inventory", "", " sensors=gyro", Some(true)),
    ] {
        let [wanted, used] = [wanted, used].map(|options| [test(&format!("{name}{options}"))]);
        let found: Vec<_> = of_queue(&wanted, &used).iter().map(|it| it.loosens).collect();
        assert_eq!(found, Vec::from_iter(loosens), "{:?}", listed(&wanted, &used));
    }
}

#[test]
fn a_test_that_is_left_out_or_only_warns_is_an_override_and_one_more_is_not() {
    let prescribed = ["soak", "soak duration=9", "boot_health", "reboot_loop"].map(test);
    let mut queue = ["param_stress", "soak", "boot_health", "reboot_loop"].map(test);
    queue[2].warn_only.add("cpu idle", "busy").unwrap();
    queue[3].skipped = true;
    assert_eq!(
        listed(&prescribed, &queue),
        [
            "soak: left out",
            "boot_health/cpu idle: made a warning by `warn_only`",
            "reboot_loop: left out"
        ]
    );
}

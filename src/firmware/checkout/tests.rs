//! Builds in a stand-in tree.

use tempfile::TempDir;

use super::*;

/// One board, whose default has `sd_bench`, and a Makefile that runs `recipe` for any target.
fn tree(recipe: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    let board = root.path().join("boards/acme/fc-1");
    fs::create_dir_all(&board).unwrap();
    fs::write(root.path().join("Makefile"), format!("acme_%:\n\t@{recipe}\n")).unwrap();
    for (variant, config) in [
        ("default", "CONFIG_SYSTEMCMDS_SD_BENCH=y\r\nCONFIG_SYSTEMCMDS_SD_STRESS_MORE=y"),
        ("bench", "CONFIG_SYSTEMCMDS_SD_STRESS=y\nCONFIG_SYSTEMCMDS_SERIAL_TEST=y\n"),
        ("bootloader", ""),
        ("lean", "CONFIG_SYSTEMCMDS_SD_BENCH=n\n"),
        ("leaner", "# CONFIG_SYSTEMCMDS_SD_BENCH is not set\n"),
    ] {
        fs::write(board.join(format!("{variant}.px4board")), config).unwrap();
    }
    root
}

fn build(root: &TempDir, target: &str) -> Result<Build, BuildError> {
    Checkout::around(root.path()).unwrap().build_of(&target.parse().unwrap())
}

#[test]
fn a_checkout_is_found_from_inside_and_knows_its_own_boards() {
    let root = tree("true");
    let checkout = Checkout::around(&root.path().join("boards/acme")).unwrap();
    assert_eq!(checkout.target_of("ACME_FC_1"), "acme_fc-1".parse().ok());
    assert!(Checkout::around(&root.path().join("typo")).is_err());
    let error = build(&root, "acme_fc-1_bnech").unwrap_err().to_string();
    assert!(error.ends_with("the nearest is acme_fc-1_bench"), "{error}");
}

#[test]
fn a_variant_adds_to_the_default_or_takes_from_it() {
    let root = tree("true");
    let missing = |target| build(&root, target).unwrap().capabilities().unwrap().missing();
    assert_eq!(missing("acme_fc-1_bench"), ["simulator_sih"]);
    for target in ["acme_fc-1_lean", "acme_fc-1_leaner", "acme_fc-1_bootloader"] {
        assert!(missing(target).contains(&"sd_bench"), "{target}");
    }
}

#[test]
fn the_report_names_the_skips_a_sibling_and_the_line() {
    let root = tree("true");
    let capabilities = build(&root, "acme_fc-1").unwrap().capabilities().unwrap();
    let report = capabilities.to_string().replace(capabilities.config.to_str().unwrap(), "FILE");
    insta::assert_snapshot!(report, @r"
    ----------------------------------------------------------------------
    BENCH CAPABILITIES OF BUILD acme_fc-1
      CONFIG_MODULES_SIMULATION_SIMULATOR_SIH      MISSING   flight_mission will be skipped
      CONFIG_SYSTEMCMDS_SD_BENCH                   yes       storage_stress (bench phase) will run
      CONFIG_SYSTEMCMDS_SD_STRESS                  MISSING   storage_stress (stress phase) will be skipped
      CONFIG_SYSTEMCMDS_SERIAL_TEST                MISSING   serial_loopback will be skipped
    ----------------------------------------------------------------------
      simulator_sih: this line in FILE adds it:
          CONFIG_MODULES_SIMULATION_SIMULATOR_SIH=y
      sd_stress: --target acme_fc-1_bench has it
      sd_stress: this line in FILE adds it:
          CONFIG_SYSTEMCMDS_SD_STRESS=y
      serial_test: --target acme_fc-1_bench has it
      serial_test: this line in FILE adds it:
          CONFIG_SYSTEMCMDS_SERIAL_TEST=y
    ");
}

#[test]
fn appended_lines_start_on_their_own_and_have_the_last_word() {
    let root = tree("true");
    for target in ["acme_fc-1", "acme_fc-1_lean"] {
        let build = build(&root, target).unwrap();
        build.capabilities().unwrap().add_missing().unwrap();
        assert_eq!(build.capabilities().unwrap().missing(), [""; 0]);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_build_streams_both_outputs_and_yields_its_image() {
    let folder = "build/acme_fc-1_default";
    let root = tree(&format!(
        r"printf '\033[1m$@\n'; echo warning >&2; mkdir -p {folder}; touch {folder}/$@_default.px4"
    ));
    let mut shown = Vec::new();
    let image = build(&root, "acme_fc-1").unwrap().make(|line| shown.push(line.to_owned())).await;
    assert!(image.unwrap().ends_with("build/acme_fc-1_default/acme_fc-1_default.px4"));
    assert!(shown.contains(&"acme_fc-1".into()) && shown.contains(&"warning".into()), "{shown:?}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_failed_build_and_a_missing_image_are_told_apart() {
    for (recipe, message) in [("false", "make acme_fc-1 failed with"), ("true", "left no")] {
        let root = tree(recipe);
        let error = build(&root, "acme_fc-1").unwrap().make(|_| {}).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_cancelled_build_takes_its_grandchildren_along() {
    // The grandchild holds the pipe open for as long as it lives.
    let root = tree("(echo started; exec sleep 60) > pipe & wait");
    let path = root.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&path).status().await.unwrap().success());
    let build = build(&root, "acme_fc-1").unwrap();
    let building = tokio::spawn(async move { build.make(|_| {}).await });
    let reading = tokio::task::spawn_blocking(move || {
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(fs::File::open(path).unwrap()));
        assert_eq!(lines.next().unwrap().unwrap(), "started");
        building.abort();
        lines.count()
    });
    let more_lines = within(Duration::from_secs(30), "the grandchild's end", reading).await;
    assert_eq!(more_lines.unwrap().unwrap(), 0);
}

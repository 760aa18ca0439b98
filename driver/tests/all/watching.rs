//! Seeing what the passes did.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::{CLAMP, COLLATZ, Folder, STARS};

const PIPELINE: &str = "(version: 1, function: [PromoteSlots, Dce, Dce], select: [FoldAddresses])";
const SECOND: &str =
    "function @second(%p: ptr) -> i32 {\n%q = iadd %p, 8\n%x = load.i32 %q\nret %x\n}";

fn with_program() -> Folder {
    Folder::with(&[("a.fir", &format!("{COLLATZ}{SECOND}")), ("p.ron", PIPELINE)])
}

#[test]
fn functions_are_printed_after_the_chosen_passes() {
    let folder = with_program();
    let all = folder.farrier("compile a.fir --pipeline p.ron --print-after build,Dce").err;
    let headings: Vec<_> = all.lines().filter(|line| line.starts_with("; \"main\"")).collect();
    assert_eq!(
        headings,
        ["after build", "after Dce", "after Dce, unchanged"].map(|it| format!("; \"main\" {it}"))
    );
    let one =
        folder.farrier("compile a.fir --pipeline p.ron --print-after all --function second").err;
    assert!(
        !one.contains("main") && one.contains("; at %0+8") && one.contains("after generate"),
        "{one}"
    );
    let none = folder.farrier("compile a.fir --print-after Dce --function third").err;
    assert_eq!(none, "note: Dce did not run on \"third\"\n");
}

#[test]
fn times_come_with_what_each_pass_changed() {
    let report = with_program().farrier("compile a.fir --pipeline p.ron --time-passes").err;
    let row = |name| {
        let line = report.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().skip(3).collect::<Vec<_>>()
    };
    // Five stores and three loads go, and then the two addresses.
    assert_eq!((row("PromoteSlots"), row("Dce")), (vec!["2", "1", "-8"], vec!["4", "1", "-2"]));
    assert_eq!(row("allocate")[0], "2");
}

#[test]
fn times_come_as_json_too() {
    let report = with_layers().farrier("compile --time-passes=json a.fir --pipeline p.ron").err;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let stages = report["stages"].as_array().unwrap();
    let mut promotion = stages[1].clone();
    promotion["ms"].take();
    let expected = serde_json::json!({
        "name": "PromoteSlots", "within": "Inline",
        "ms": null, "runs": 2, "changed": 1, "instructions": -14,
    });
    assert_eq!(promotion, expected);
    let sum: f64 = stages.iter().map(|stage| stage["ms"].as_f64().unwrap()).sum();
    assert!((sum - report["total_ms"].as_f64().unwrap()).abs() < 1e-6);
    with_layers().farrier("compile --time-passes a.fir").failed(0, "\ntotal ");
}

#[test]
fn any_limit_on_passes_gives_right_code() {
    let folder = with_program();
    for (limit, message) in [
        (0, "ran 0 of 8 passes\n"),
        (1, "ran 1 of 8 passes; the last was PromoteSlots on \"main\"\n"),
        (6, "ran 6 of 8 passes; the last was Dce on \"second\"\n"),
    ] {
        let ran = folder.farrier(&format!("run a.fir --pipeline p.ron --pass-limit {limit}"));
        assert_eq!((&*ran.out, &*ran.err), (STARS, message));
        let ir = folder.farrier(&format!("compile a.fir --emit ir --pass-limit {limit}")).out;
        assert!(limit > 0 || ir.contains("store"));
    }
}

/// `main` calls `twice`, which calls `clamp`.
fn with_layers() -> Folder {
    let callers = "function @twice(%x: i32) -> i32 {
            %y = call @clamp(%x, 3, 9) at \"/a/long/way/twice.c\":4:2
            %z = imul %y, 2
            ret %z
        }
        function @main() -> i32 {\n%y = call @twice(1)\nret %y\n}";
    let pipeline = "(version: 1, module: [Inside(Inline, [PromoteSlots, Simplify]), Dce])";
    Folder::with(&[("a.fir", &format!("{CLAMP}{callers}")), ("p.ron", pipeline)])
}

#[test]
fn passes_among_the_module_passes_are_watched_like_any_other() {
    let folder = with_layers();
    let watch = |options: &str| folder.farrier(&format!("run a.fir --pipeline p.ron {options}"));
    let printed = watch("--print-after PromoteSlots,Dce,module --function clamp").err;
    assert_eq!(
        Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix("; \"clamp\" after "))),
        ["Inline/PromoteSlots", "module/Dce", "module"]
    );
    let times = watch("--time-passes").err;
    let row = |name| {
        let line = times.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().skip(3).collect::<Vec<_>>()
    };
    // `clamp` loses six stores and eight loads.
    assert_eq!(row("Inline/PromoteSlots"), ["2", "1", "-14"]);
    let total: i64 = ["build", "Inline/P", "Inline/S", "Inline ", "module/Dce"]
        .map(|name| row(name).get(2).map_or(0, |growth| growth.parse().unwrap()))
        .iter()
        .sum();
    let ir = folder.farrier("compile a.fir --pipeline p.ron --emit ir").quietly();
    let is_inst = |line: &&str| line.starts_with("    ") && !line.starts_with("    $");
    assert_eq!(total, ir.lines().filter(is_inst).count() as i64);
    for limit in 0..=8 {
        let ran = watch(&format!("--verify --pass-limit {limit}"));
        assert_eq!(ran.status, Some(6));
        assert!(limit != 4 || ran.err.ends_with("the last was PromoteSlots on \"twice\"\n"));
    }
}

#[test]
fn the_page_follows_a_function_through_module_passes_in_plain_words() {
    let folder = with_layers();
    for target in farrier::Target::all() {
        let line =
            format!("explain a.fir --pipeline p.ron --function twice --target {target} -o -");
        let page = folder.farrier(&line).quietly();
        let titles = page.split("<h2>").skip(1).map(|rest| rest.split_once('<').unwrap().0);
        assert_eq!(Vec::from_iter(titles.take(3)), ["build", "Inline", "Inline/Simplify"]);
        assert!(page.contains("at \"twice.c\":4:2") && !page.contains("/long/"));
        let (_, listing) = page.split_once("<div class=allocation>").unwrap();
        let (listing, _) = listing.split_once("</section>").unwrap();
        assert!(!["Some(", "None", "{", "}"].iter().any(|it| listing.contains(it)), "{listing}");
    }
}

#[test]
fn printed_ir_runs_and_listings_show_the_code() {
    let folder = with_program();
    folder.farrier("compile a.fir --emit ir -o b.fir").quietly();
    assert_eq!(folder.farrier("run b.fir").quietly(), STARS);
    let listing = folder.farrier("compile a.fir --emit asm").quietly();
    assert!(listing.contains("<second>:") && listing.contains("putchar"), "{listing}");
}

/// A name that would end a string, a label or a script.
const AWKWARD: &str = r#"</title></script><b id=\"injected\">&amp;\\"#;

#[test]
fn a_graph_has_every_block_and_edge_and_keeps_names_as_text() {
    let folder = Folder::with(&[("a.fir", &COLLATZ.replace("@main", &format!("@\"{AWKWARD}\"")))]);
    let graph = folder.farrier("compile -O0 a.fir --emit dot").quietly();
    let count = |text| graph.lines().filter(|line| line.contains(text)).count();
    assert_eq!((count(" [label=\""), count("_b") - count(" [label=\"")), (13, 17));
    assert!(
        graph.contains(r#"label="</title></script><b id=\"injected\">&amp;amp;\\""#),
        "{graph}"
    );
}

#[test]
fn the_page_works_in_a_browser() {
    let folder = Folder::with(&[
        ("a.fir", &COLLATZ.replace("@main", &format!("@\"{AWKWARD}\""))),
        ("p.ron", PIPELINE),
    ]);
    folder.farrier("explain a.fir --pipeline p.ron -o page.html").quietly();
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(!page.contains("src=") && !page.contains("http"));
    folder.write("page.html", format!("{page}<script>{}</script>", include_str!("visit.js")));

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    // It refuses to start its sandbox as root.
    browser.args((folder.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.args(["--virtual-time-budget=5000", "--dump-dom"]).arg(folder.path("page.html"));
    let Some(ran) = folder.tool(&mut browser) else { return };
    let (_, findings) = ran.out.rsplit_once("<output>").expect("the visit ended");
    let expected = "name is text: true
build: 13 blocks drawn, changes marked: false
PromoteSlots: 13 blocks drawn, changes marked: true
a click follows a value: true
registers: the chart is as tall as the listing: true, has ranges: true";
    assert_eq!(findings.split_once("</output>").unwrap().0, expected);
}

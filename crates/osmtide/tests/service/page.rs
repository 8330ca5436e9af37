//! The status page, in a real browser.

use std::os::unix::fs::MetadataExt;

use osmtide_testkit::stream::{diff_path, gzip};
use osmtide_testkit::{Daemon, Program, Scene};

use crate::{REPLICA, configured};

/// The page's document as Chromium has built it. No host name resolves, so it can reach nothing but the service.
fn document(scene: &Scene, url: &str) -> String {
    let is_root = scene.path("").metadata().unwrap().uid() == 0;
    Program::new("chromium")
        .args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking")
        .args("--disable-component-update --disable-sync --dump-dom")
        .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .args(if is_root { "--no-sandbox" } else { "" })
        .arg(format!("--user-data-dir={}", scene.path("browser").display()))
        .arg(url)
        .succeeds()
        .stdout
}

#[test]
fn it_shows_health_charts_followers_and_the_ledger_and_outside_text_stays_text() {
    let scene = Scene::new(3);
    let name = "<img src=x onerror=alert(1)>.osm.pbf";
    std::fs::rename(scene.path(REPLICA), scene.path(name)).unwrap();
    let bad =
        r#"<osmChange version="0.6"><create><node id="&lt;script&gt;alert(2)&lt;/script&gt;"/></create></osmChange>"#;
    scene.stream.write(&diff_path(103), gzip(bad));
    let daemon =
        Daemon::start(configured(&scene, name, "[[follower]]\nkind = 'exec'\nname = 'tiles'\ncommand = 'true'"));
    daemon.wait_for_alert("failing", true);

    let page = document(&scene, &format!("http://{}/", daemon.address));
    for expected in [
        "<h1>&lt;img src=x onerror=alert(1)&gt;.osm.pbf</h1>",
        "<h2>Unhealthy</h2>",
        "&amp;lt;script&amp;gt;alert(2)",
        "<dt>Sequence</dt><dd>102</dd>",
        "<dt>Head</dt><dd>103</dd>",
        "<polyline",
        "<rect",
        "<td>tiles</td><td>exec</td>",
        "<td>diff</td><td>102</td>",
    ] {
        assert!(page.contains(expected), "no {expected} in:\n{page}");
    }
    for unexpected in ["<script", "<img", "<form", " src=\"", "url(", "@import", "href=\"http", "NaN"] {
        assert!(!page.contains(unexpected), "{unexpected} in:\n{page}");
    }
    assert!(daemon.get("/").head.contains("content-security-policy: default-src 'none'"));
}

/// Writes into its own title what is wider than its place, and any text that is drawn lower than 12 pixels.
const MEASURE: &str = "
const frame = document.querySelector('iframe');
frame.onload = () => {
  const all = [...frame.contentDocument.querySelectorAll('body *')].filter(it => it.getClientRects().length);
  const isWide = it => it.getBoundingClientRect().right > 320 || it.scrollWidth > it.clientWidth + 1 && it.clientWidth;
  const isSmall = it => !it.children.length && it.textContent && it.getBoundingClientRect().height < 12;
  const faults = all.filter(it => isWide(it) || isSmall(it)).map(it => it.tagName + ' ' + it.textContent.slice(0, 20));
  document.title = `measured ${all.length > 50}, faults: [${faults}]`;
};";

#[test]
fn on_a_phone_nothing_is_cut_off_or_tiny_and_no_reload_loses_the_place() {
    let scene = Scene::new(3);
    let name = "a-follower-with-a-very-long-name-that-has-to-fit_as_well_as_any";
    let keys = format!("[[follower]]\nkind = 'exec'\nname = '{name}'\ncommand = 'seq -s _ 99 >&2; false'");
    let daemon = crate::follow(&scene, &keys);
    daemon.wait_for_alert("follower_failing", true);
    let page = daemon.get("/").body;
    assert!(!page.contains("http-equiv") && daemon.get("/?reload").body.contains("http-equiv=\"refresh\""));
    let page = serde_json::Value::from(page);
    let frame = "<iframe style='width: 320px; height: 4000px'></iframe>";
    scene.write("phone.html", format!("<meta charset=utf-8>{frame}<script>{MEASURE} frame.srcdoc = {page};</script>"));
    let measured = document(&scene, &format!("file://{}", scene.path("phone.html").display()));
    assert_eq!(measured.split_once("<title>").unwrap().1.split('<').next(), Some("measured true, faults: []"));
}

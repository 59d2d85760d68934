//! Assembles a page that needs no other file and can reach no network.

use super::picture::COLOUR_MAP;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};

const STYLE: &str = concat!(include_str!("../../web/vendor/uPlot.min.css"), include_str!("../../web/viewer.css"));

const LIBRARIES: &str = concat!(
    "/*\n",
    include_str!("../../web/vendor/uPlot.LICENSE"),
    "\n*/\n",
    include_str!("../../web/vendor/uPlot.iife.min.js"),
    ";\n",
    include_str!("../../web/viewer.js"),
    include_str!("../../web/viewer-charts.js"),
);

/// A page with an empty body, in which `script` runs as a module. The script has the globals of
/// `web/viewer.js`, whose `pageData()` gives it `data`. No other script or style sheet is let in.
///
/// `script` is trusted code. Users' text belongs in `title` and `data`.
///
/// # Panics
/// If `data` does not serialise as JSON.
pub fn page(title: &str, data: &impl Serialize, script: &str) -> String {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    let (data, colour_map) = (json(data), json(&COLOUR_MAP.as_slice()));
    // A browser takes the digest after it has made line ends uniform.
    let [style, libraries, script] = [STYLE, LIBRARIES, script].map(|text| text.replace("\r\n", "\n"));
    let [style_digest, libraries_digest, script_digest] =
        [&style, &libraries, &script].map(|text| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text))));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src {style_digest}; script-src {libraries_digest} {script_digest}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="page-data">{data}</script>
<script type="application/json" id="colour-map">{colour_map}</script>
<script>{libraries}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}

/// JSON that cannot end the element that it is in.
fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("a page's data is JSON").replace('<', "\\u003c")
}

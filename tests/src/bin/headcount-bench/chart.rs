//! Draws the first sync's figures as bars. `docs/performance.svg` is a copy of one run's chart.

use crate::sample::Sample;

const LABELS: f64 = 250.0;
const PANEL: f64 = 230.0;
/// The longest bar leaves room for its figure.
const BAR: f64 = 165.0;
const TOP: usize = 70;
const ROW: usize = 28;

struct Panel {
    title: &'static str,
    figure: fn(&Sample) -> f64,
    decimals: usize,
}

const PANELS: [Panel; 3] = [
    Panel {
        title: "Seconds to ready",
        figure: |sample| sample.seconds,
        decimals: 1,
    },
    Panel {
        title: "CPU seconds",
        figure: |sample| sample.cpu_seconds,
        decimals: 1,
    },
    Panel {
        title: "Peak memory, MiB",
        figure: |sample| sample.peak_mib,
        decimals: 0,
    },
];

/// An SVG image with its own background, so that it reads on a dark page too.
pub fn svg(title: &str, rows: &[(String, Sample)]) -> String {
    let width = LABELS + PANEL * PANELS.len() as f64;
    let height = TOP + ROW * rows.len() + 8;
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img">"#),
        format!("<title>{title}</title>"),
        "<style>text { font: 14px sans-serif; fill: #1f2328 } .strong { font-weight: bold }</style>".to_owned(),
        r#"<rect width="100%" height="100%" rx="6" fill="white"/>"#.to_owned(),
        format!(r#"<text x="16" y="26" class="strong">{title}</text>"#),
    ];
    for (row, (name, _)) in rows.iter().enumerate() {
        parts.push(format!(
            r#"<text x="16" y="{}">{name}</text>"#,
            TOP + ROW * row + 14
        ));
    }
    for (column, panel) in PANELS.into_iter().enumerate() {
        let Panel {
            title,
            figure,
            decimals,
        } = panel;
        let x = LABELS + PANEL * column as f64;
        let largest = rows
            .iter()
            .map(|(_, sample)| figure(sample))
            .fold(f64::EPSILON, f64::max);
        parts.push(format!(
            r#"<text x="{x}" y="{}" class="strong">{title}</text>"#,
            TOP - 12
        ));
        for (row, (name, sample)) in rows.iter().enumerate() {
            let y = TOP + ROW * row;
            let value = figure(sample);
            let length = (BAR * value / largest).max(1.0);
            let colour = if name.starts_with("Headcount") {
                "#0969da"
            } else {
                "#afb8c1"
            };
            parts.push(format!(
                r#"<rect x="{x}" y="{y}" width="{length:.1}" height="18" fill="{colour}"/>"#
            ));
            parts.push(format!(
                r#"<text x="{:.1}" y="{}">{value:.decimals$}</text>"#,
                x + length + 6.0,
                y + 14
            ));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

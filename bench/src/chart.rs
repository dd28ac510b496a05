//! CPU per request as a bar chart in SVG.

use crate::report::{self, Row};

const LABELS: f64 = 250.0;
const BARS: f64 = 400.0;
const ROW: usize = 28;

pub fn draw(rows: &[Row]) -> String {
    let shown: Vec<_> = rows
        .iter()
        .filter(|row| row.size.is_none() && row.server != report::WITHOUT_SCAN)
        .collect();
    let longest = shown.iter().map(|row| row.cpu_us()).fold(1.0, f64::max);
    let height = (shown.len() + 2) * ROW;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" font-family="sans-serif" font-size="13">
<rect width="720" height="{height}" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Server CPU per request, in µs (less is better)</text>
"##
    );
    for (index, row) in shown.iter().enumerate() {
        let (y, cpu) = ((index + 2) * ROW, row.cpu_us());
        let width = cpu / longest * BARS;
        let (title, colour) = match row.server {
            report::FLOOR => (format!("Floor: {}", row.server), "#888"),
            report::KUBEWARDEN => (format!("{} in Kubewarden", row.title()), "#d97706"),
            _ => (row.title(), "#2563eb"),
        };
        svg += &format!(
            r#"<text x="{}" y="{y}" text-anchor="end">{title}</text><rect x="{LABELS}" y="{}" width="{width:.1}" height="18" fill="{colour}"/><text x="{:.1}" y="{y}">{cpu:.0}</text>
"#,
            LABELS - 8.0,
            y - 14,
            LABELS + width + 6.0,
        );
    }
    svg + "</svg>\n"
}

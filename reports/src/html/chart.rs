//! Horizontal grouped bars as SVG.
//!
//! Long labels are drawn above their bars, so that a chart fits a narrow viewport. Colours and fonts come from `page.css`.

use census_data::escape_invisible;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::document::Chart;
use crate::numbers::format_thousands;

const WIDTH: i32 = 380;
const LABEL_HEIGHT: i32 = 17;
const BAR_HEIGHT: i32 = 13;
const GAP: i32 = 7;
const COLUMN_WIDTH: i32 = 7;
const MAX_SIDE_LABEL_COLUMNS: usize = 20;
const MAX_LABEL_COLUMNS: usize = 52;

/// `page.css` selects bars by these fills to recolour them for a dark page.
const PALETTE: [RGBColor; 6] = [
    RGBColor(0x2B, 0x6C, 0xB0),
    RGBColor(0xD9, 0x82, 0x2B),
    RGBColor(0x1F, 0x8A, 0x70),
    RGBColor(0x9C, 0x5F, 0xB5),
    RGBColor(0x6B, 0x72, 0x80),
    RGBColor(0xB8, 0x3B, 0x4B),
];

pub(super) fn render_svg(chart: &Chart) -> String {
    let mut svg = String::new();
    draw_chart(chart, &mut svg).expect("drawing into a string does not fail");
    svg
}

fn draw_chart(chart: &Chart, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let legend = if chart.series.len() > 1 { chart.series.as_slice() } else { &[] };
    let legend_height = legend.len() as i32 * LABEL_HEIGHT + if legend.is_empty() { 0 } else { GAP };
    let series_count = chart.bars.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
    let bars_height = series_count as i32 * BAR_HEIGHT;
    let label_columns = chart.bars.iter().map(|(label, _)| truncate_label(label).width()).max().unwrap_or(0);
    let (bars_left, bars_top, label_middle) = if label_columns <= MAX_SIDE_LABEL_COLUMNS {
        (label_columns as i32 * COLUMN_WIDTH + 2 * GAP, 0, bars_height / 2)
    } else {
        (0, LABEL_HEIGHT, LABEL_HEIGHT / 2)
    };
    let group_height = bars_top + bars_height + GAP;
    let height = legend_height + group_height * chart.bars.len() as i32;
    let max_value = chart.bars.iter().flat_map(|(_, values)| values).copied().max().unwrap_or(0).max(1);
    let value_width = 2 * GAP + COLUMN_WIDTH * format_thousands(max_value).len() as i32;

    let root = SVGBackend::with_string(svg, (WIDTH as u32, height as u32)).into_drawing_area();
    let font = TextStyle::from(("sans-serif", 15)).pos(Pos::new(HPos::Left, VPos::Center));
    let iter_fills = || PALETTE.iter().cycle().map(Color::filled);
    for ((name, fill), top) in legend.iter().zip(iter_fills()).zip((0..).step_by(LABEL_HEIGHT as usize)) {
        root.draw(&Rectangle::new([(0, top + 3), (10, top + 13)], fill))?;
        root.draw_text(&truncate_label(name), &font, (16, top + LABEL_HEIGHT / 2))?;
    }

    let groups = root.margin(legend_height, 0, 0, value_width).split_evenly((chart.bars.len(), 1));
    for ((label, values), group) in chart.bars.iter().zip(groups) {
        group.draw_text(&truncate_label(label), &font, (0, label_middle))?;
        let group = group.margin(bars_top, 0, bars_left, 0);
        group.draw(&PathElement::new([(0, 0), (0, bars_height)], BLACK))?;
        let mut plot = ChartBuilder::on(&group).build_cartesian_2d(0.0..max_value as f64, 1.0..0.0)?;
        let tops = (1..).step_by(BAR_HEIGHT as usize);
        for ((&value, fill), top) in values.iter().zip(iter_fills()).zip(tops) {
            let length = (plot.backend_coord(&(value as f64, 0.0)).0 - bars_left).max(i32::from(value > 0));
            plot.draw_series([EmptyElement::at((0.0, 0.0))
                + Rectangle::new([(0, top), (length, top + BAR_HEIGHT - 2)], fill)
                + Text::new(format_thousands(value), (length + 5, top + BAR_HEIGHT / 2 - 1), font.clone())])?;
        }
    }
    root.present()
}

/// Truncates `label` to `MAX_LABEL_COLUMNS`, because SVG text does not wrap.
fn truncate_label(label: &str) -> String {
    let label = escape_invisible(label);
    let mut columns = 0;
    let overflow = label.char_indices().find(|(_, c)| {
        columns += c.width().unwrap_or(0);
        columns > MAX_LABEL_COLUMNS
    });
    overflow.map_or_else(|| label.to_string(), |(end, _)| format!("{}…", &label[..end]))
}

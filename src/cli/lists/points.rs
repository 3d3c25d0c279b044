//! `--points`: an `x y` a line, or a table whose header names the columns x and y.

/// In the order in which a header is tried. A space stands for any run of blanks.
const SEPARATORS: [char; 4] = [';', ',', '\t', ' '];

/// Where a table's coordinates are.
#[derive(Clone, Copy)]
struct PointColumns {
    coordinates: [usize; 2],
    count: usize,
    separator: char,
}

const PLAIN_PAIRS: PointColumns = PointColumns { coordinates: [0, 1], count: 2, separator: ' ' };

/// The points, in order. `# ` starts a comment, and whatever stands above a header is its title.
pub fn points(list: &[u8]) -> Result<Vec<[f32; 2]>, String> {
    let text = String::from_utf8_lossy(super::body(list)?).replace("\r\n", "\n").replace('\r', "\n");
    let (mut points, mut rest) = (Vec::new(), text.as_str());
    let (mut header, mut commented_header, mut stray_line) = (None, None, None);
    while !rest.is_empty() {
        let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let row = std::mem::replace(&mut rest, after_line);
        let start = text.len() - row.len();
        if uncommented(line).trim().is_empty() {
            // NumPy writes its header as a comment.
            if let (true, Some(comment)) = (points.is_empty(), line.trim_start().strip_prefix('#')) {
                commented_header = PointColumns::named_by(comment).ok().flatten().or(commented_header);
            }
            continue;
        }
        let is_point = |columns: PointColumns| columns.point(&columns.cells(row).0).is_some();
        if points.is_empty() && !header.is_some_and(is_point) {
            if let Some(columns) = PointColumns::named_by(uncommented(line)).map_err(|fault| at(&text, start, fault))? {
                (header, stray_line) = (Some(columns), None);
                continue;
            }
            // A remark that merely mentions x and y does not fit the first row.
            header = header.or(commented_header.filter(|columns| columns.fits(&columns.cells(row).0)));
        }
        let columns = header.unwrap_or(PLAIN_PAIRS);
        let (cells, after_row) = columns.cells(row);
        rest = after_row;
        match columns.point(&cells) {
            Some(point) if stray_line.is_none() => points.push(point),
            None if cells.is_empty() => {}
            None if points.is_empty() && header.is_none() => _ = stray_line.get_or_insert(start),
            _ => return Err(at(&text, stray_line.unwrap_or(start), columns.remedy())),
        }
    }
    match stray_line {
        Some(start) => Err(at(&text, start, PLAIN_PAIRS.remedy())),
        None if points.is_empty() => Err("the list holds no points; write an `x y` a line".into()),
        None => Ok(points),
    }
}

/// A message about the line at `start`.
fn at(text: &str, start: usize, fault: &str) -> String {
    let line: String = text[start..].chars().take_while(|&character| character != '\n').take(60).collect();
    format!("line {}: {line:?} {fault}", 1 + text[..start].matches('\n').count())
}

/// A spreadsheet's `#N/A` is no comment: dropping its line would shift every later value.
fn uncommented(line: &str) -> &str {
    line.split("# ").next().unwrap_or_default().trim_end().trim_end_matches('#')
}

impl PointColumns {
    /// Names count in either case, and may have a unit, as in `X (px)`.
    fn named_by(line: &str) -> Result<Option<Self>, &'static str> {
        for separator in SEPARATORS {
            let (names, _) = split_row(line, separator);
            let named = |wanted: &str| -> Vec<usize> {
                let is_wanted =
                    |name: &str| name.split(['(', '[']).next().unwrap_or(name).trim_end().eq_ignore_ascii_case(wanted);
                (0..names.len()).filter(|&column| is_wanted(names[column])).collect()
            };
            match [&named("x")[..], &named("y")[..]] {
                [&[x], &[y]] => return Ok(Some(Self { coordinates: [x, y], count: names.len(), separator })),
                [[], _] | [_, []] => {}
                _ => return Err("names x or y more than once; rename the columns to ignore"),
            }
        }
        Ok(None)
    }

    /// The cells of the row that `text` starts with, and the text after it.
    fn cells<'a>(&self, text: &'a str) -> (Vec<&'a str>, &'a str) {
        if self.count > 2 && self.separator != ' ' {
            return split_row(text, self.separator);
        }
        // A line has one kind of separator, so that `1,5;2` and `1,5 2` are refused rather than misread.
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let line = uncommented(line);
        let separator = [';', ','].into_iter().find(|&separator| self.count == 2 && line.contains(separator));
        (split_row(line, separator.unwrap_or(' ')).0, rest)
    }

    fn point(&self, cells: &[&str]) -> Option<[f32; 2]> {
        // A cell too many may be a decimal comma, and among blanks one too few may be any.
        let is_aligned = cells.len() == self.count || (cells.len() < self.count && self.separator != ' ');
        let [x, y] =
            self.coordinates.map(|column| cells.get(column)?.parse().ok().filter(|value: &f32| value.is_finite()));
        is_aligned.then_some([x?, y?])
    }

    fn fits(&self, cells: &[&str]) -> bool {
        cells.len() == self.count && self.point(cells).is_some()
    }

    fn remedy(&self) -> &'static str {
        match self.count {
            2 => "is not a point; write two finite numbers (10.5 3.25, not 10,5), or a header that names x and y",
            _ => "is not a point; it needs the header's columns, with a finite number under x and y (10.5, not 10,5)",
        }
    }
}

/// Splits off a row, less the empty cells that spreadsheets pad it with. Quotes protect separators and line ends.
fn split_row(mut text: &str, separator: char) -> (Vec<&str>, &str) {
    let is_blank = |character: char| character.is_whitespace() && character != '\n';
    let separates = |character: char| if separator == ' ' { is_blank(character) } else { character == separator };
    let mut cells = Vec::new();
    loop {
        text = text.trim_start_matches(|character| is_blank(character) && (separator == ' ' || character != separator));
        let ends_cell = |character: char| character == '\n' || separates(character);
        let protected = quoted_len(text).filter(|&len| {
            let after = text[len..].trim_start_matches(|character| is_blank(character) && !separates(character));
            after.chars().next().is_none_or(ends_cell)
        });
        let protected = protected.unwrap_or(0);
        let (cell, after) = text.split_at(text[protected..].find(ends_cell).map_or(text.len(), |end| protected + end));
        cells.push(cell.trim().trim_matches('"').trim());
        let mut after = after.chars();
        let is_last = after.next().is_none_or(|end| end == '\n');
        text = after.as_str();
        if is_last {
            cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
            return (cells, text);
        }
    }
}

/// The length of the quotation that `text` starts with, in which `""` stands for a quote.
fn quoted_len(text: &str) -> Option<usize> {
    let mut rest = text;
    while let Some(inside) = rest.strip_prefix('"') {
        rest = inside.split_once('"')?.1;
    }
    Some(text.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_take_any_one_separator() {
        let list = b"\xef\xbb\xbfx,y\r\n1 2\r\n\r\n3,-4.5 # note\n5\t6\n 7e0 ; 8\n,\n\"9\",\"10\",\n";
        assert_eq!(points(list), Ok(vec![[1.0, 2.0], [3.0, -4.5], [5.0, 6.0], [7.0, 8.0], [9.0, 10.0]]));
    }

    #[test]
    fn a_line_that_is_no_point_is_named() {
        for line in ["1", "1 2 3", "1,5 2", "1,5;2", "1,5\t2,5", ",1,2", "nan 1", "#N/A,1", "x y"] {
            assert!(points(format!("0 0\r\n\n{line}").as_bytes()).unwrap_err().starts_with("line 3"), "{line}");
        }
    }

    #[test]
    fn a_header_says_where_x_and_y_are() {
        for list in [
            "y,x\n2,1\n4,3",
            "# y x\n2 1\n4 3",
            "# x and y of the corners\n1 2\n3 4",
            ",Y,X\n0,2,1\n1,4,3",
            "id x y z\n7 1 2 9 # note\n8\t3  4 9",
            "Survey of May\nsep=;\n\nname;X (px);Y [px];note\na,b;1;2\n;;;\n;3;4;Item # 3",
            "file name\tscore\tx\ty\na b.png\t\t1\t2\nc\t0,5\t3\t4",
            "\"label\",\"x\",\"y\"\n\"a, \"\"b\"\"\n5,6\",1,2\n5\" nail,3,4",
            "x,y,across,down\n1,2,x,y\n3,4,x,y",
            "x,y,note\n1,2,\"unclosed\n3,4,\"closed\"",
        ] {
            assert_eq!(points(list.as_bytes()), Ok(vec![[1.0, 2.0], [3.0, 4.0]]), "{list}");
        }
    }

    #[test]
    fn a_table_that_could_be_misread_is_refused() {
        for (list, line) in [
            ("row,column\n1,2", 1),
            ("x,y,x\n1,2,3", 1),
            ("x,y,z\n1,5,2,5,3", 2),
            ("id x y z\n1 2 3", 2),
            ("id,x,y\n\"a\nb\",1,2\nc,,2", 4),
            ("x;y;z\n1,5;2;3", 2),
        ] {
            assert!(points(list.as_bytes()).unwrap_err().starts_with(&format!("line {line}:")), "{list}");
        }
    }
}

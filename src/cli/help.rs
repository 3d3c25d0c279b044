//! `-h`: one screen, with the flags that most people need. Its words are cut from those of `--help`.

use clap::error::ErrorKind;
use clap::{Arg, Command};
use std::io::{self, Write};

const COLUMNS: usize = 80;

/// What every operation shows after its own flags.
const OF_FILES: &str = "output recursive format quality device verify json";

/// The commands that have too many flags for a screen, and those that they show.
const CHOSEN: [(&str, &[&str]); 12] = [
    ("rotate", &["angle filter expand center edge background", OF_FILES]),
    ("scale", &["factor size fit width height mips filter no-enlarge", OF_FILES]),
    ("crop", &["region size edge background", OF_FILES]),
    ("flip", &["horizontal vertical", OF_FILES]),
    ("warp", &["matrix corners map size filter", OF_FILES]),
    ("pixelize", &["block offset region shape ratio background", OF_FILES]),
    ("sobel", &["norm axis gain threshold depth", OF_FILES]),
    ("moving-average", &["radius region gain threshold edge", OF_FILES]),
    ("gaussian", &["sigma region edge linear-light", OF_FILES]),
    ("chain", &["step manifest pages skip-existing", OF_FILES]),
    ("compare", &["tolerance max-mismatch max-rms max-error diff report raw json"]),
    ("sample", &["at points filter edge precision normalized raw"]),
];

/// Ends the process as the parser would, but for `-h`.
pub fn exit_on(error: &clap::Error, root: &mut Command) -> ! {
    let words = Vec::from_iter(std::env::args_os().skip(1));
    let asked = words.iter().find(|word| *word == "-h" || *word == "--help");
    if error.kind() != ErrorKind::DisplayHelp || asked.is_none_or(|word| word != "-h") {
        error.exit();
    }
    root.build();
    let mut command = root.find_subcommand(&words[0]).unwrap_or(root).clone();
    // The reader may have gone.
    let _ = io::stdout().write_all(screen(&mut command).as_bytes());
    std::process::exit(0)
}

fn screen(command: &mut Command) -> String {
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let chosen = CHOSEN.iter().find(|(name, _)| *name == command.get_name());
    let flags: Vec<&Arg> = match chosen {
        Some((_, lists)) => {
            let flag = |name| command.get_arguments().find(|flag| flag.get_long() == Some(name));
            lists.iter().flat_map(|list| list.split(' ')).filter_map(flag).collect()
        }
        None if command.has_subcommands() => Vec::new(),
        None => command.get_arguments().filter(|flag| !flag.is_hide_set() && flag.get_id() != "help").collect(),
    };
    let commands = command.get_subcommands().filter(|command| command.get_name() != "help");
    let rows = Vec::from_iter(
        commands.map(|command| (command.get_name().into(), about(command))).chain(flags.into_iter().map(row)),
    );
    let width = rows.iter().map(|(name, _)| name.len()).filter(|&len| len <= 24).max().unwrap_or(0);
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let operands = command.get_positionals().map(|operand| format!(" {operand}")).collect::<String>();
    let ending = if command.has_subcommands() { " <COMMAND>".into() } else { format!(" [OPTIONS]{operands}") };
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let example = examples.lines().find(|line| line.starts_with("  texresample ") && line.len() + 7 <= COLUMNS);
    format!(
        "{}\n\nUsage: {name}{ending}\n\n{}\n{}For all flags and more examples: {name}{} --help\n",
        brief(&about(command), COLUMNS),
        rows.iter().map(|(name, text)| line(name, text, width)).collect::<String>(),
        example
            .filter(|_| !command.has_subcommands())
            .map_or(String::new(), |line| format!("Example:{}\n", &line[1..])),
        if command.has_subcommands() { " [COMMAND]" } else { "" },
    )
}

/// A flag with a few fixed values is best told by those.
fn row(flag: &Arg) -> (String, String) {
    let name = flag.get_short().map_or(String::new(), |letter| format!("-{letter}, ")) + &flag.to_string();
    let values = flag.get_possible_values();
    let values = Vec::from_iter(values.iter().filter(|value| !value.is_hide_set()).map(|value| value.get_name()));
    let needs_value = flag.get_num_args().is_some_and(|count| count.min_values() > 0);
    let mut text = flag.get_help().map(ToString::to_string).unwrap_or_default();
    if needs_value && !values.is_empty() {
        text = values.join(", ");
    }
    if let ([default], true) = (flag.get_default_values(), needs_value) {
        text += &format!(" [default: {}]", default.display());
    }
    (name, text)
}

/// As many of the clauses of `text` as fit in `room`, and at least one.
fn brief(text: &str, room: usize) -> &str {
    const CLAUSE_STARTS: [&str; 9] =
        [". ", "; ", ": ", ", and ", ", such as ", ", with ", ", which ", ", as ", ", from "];
    let before_default = text.split(" [default").next().unwrap_or(text);
    let ends = CLAUSE_STARTS.iter().flat_map(|start| before_default.match_indices(start)).map(|(at, _)| at);
    let ends = ends.chain([before_default.len(), text.len()]);
    &text[..ends.clone().filter(|&end| end <= room).max().or(ends.min()).unwrap_or(0)]
}

/// A name and its text, which goes on below itself if it must.
fn line(name: &str, text: &str, width: usize) -> String {
    let mut lines = vec![format!("  {name:width$} ")];
    for word in brief(text, COLUMNS - 4 - width).split(' ') {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= COLUMNS) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("  {:width$}  {word}", "")),
        }
    }
    lines.join("\n") + "\n"
}

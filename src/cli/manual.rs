//! The `completions` and `man` commands, made from the same definitions as `--help`.

use super::Cli;
use super::exit::Exit;
use super::terminal::escaped;
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::io::{self, Write};

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// One command's page, instead of the whole manual
    command: Option<String>,
}

pub fn completions(args: &CompletionsArgs) -> Result<Exit> {
    // The generator panics on a failed write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "texresample", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Done)
}

pub fn man(args: &ManArgs) -> Result<Exit> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut page = Vec::new();
    if let Some(name) = &args.command {
        let command = root
            .find_subcommand(name)
            .with_context(|| format!("there is no command '{}'; `texresample --help` lists them", escaped(name)))?;
        clap_mangen::Man::new(command.clone()).render(&mut page)?;
    } else {
        let overview = clap_mangen::Man::new(root.clone());
        overview.render_title(&mut page)?;
        overview.render_name_section(&mut page)?;
        overview.render_synopsis_section(&mut page)?;
        write_help(&mut page, "DESCRIPTION", root.clone())?;
        for command in root.get_subcommands() {
            write_help(&mut page, &command.get_name().to_uppercase(), command.clone())?;
        }
    }
    io::stdout().write_all(&page)?;
    Ok(Exit::Done)
}

/// A command's `--help` as a section, so that the one page is the whole manual.
fn write_help(page: &mut Vec<u8>, title: &str, command: clap::Command) -> io::Result<()> {
    writeln!(page, ".SH {title}\n.nf")?;
    for line in command.term_width(72).render_long_help().to_string().lines() {
        writeln!(page, "\\&{}", line.trim_end().replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq"))?;
    }
    writeln!(page, ".fi")
}

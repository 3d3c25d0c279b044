//! A private tmux server with one shell, in a scratch folder.

use crate::common::{BINARY, Run, Scratch};
use std::process::Command;
use std::time::{Duration, Instant};

pub struct Tmux {
    pub scratch: Scratch,
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never saw {what:?}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

impl Tmux {
    pub fn start(scratch: Scratch, columns: u32, rows: u32) -> Self {
        let tmux = Self { scratch };
        let [columns, rows] = [columns, rows].map(|count| count.to_string());
        tmux.call(&["new-session", "-d", "-x", &columns, "-y", &rows, "env -u NO_COLOR PS1= sh"]);
        tmux
    }

    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.scratch.path("socket"));
        command.current_dir(self.scratch.path("")).env_remove("TMUX");
        command
    }

    fn call(&self, arguments: &[&str]) -> String {
        Run::of(self.command().args(arguments)).exits(0).text().to_owned()
    }

    /// Starts the viewer from a script that notes its process, its exit code and the terminal's modes around it.
    pub fn view(&self, arguments: &str) {
        let script = format!(
            "printf '\\033[H\\033[2J'; stty -g > before\n\
             sh -c 'echo $$ > pid; exec \"$@\"' - '{BINARY}' view {arguments}\n\
             code=$?; stty -g > after; echo \"ended $code\"; echo $code > code\n"
        );
        self.scratch.write("script", script);
        self.scratch.write("code", "");
        self.call(&["send-keys", "sh script", "Enter"]);
    }

    /// Keys by their tmux names, apart by spaces.
    pub fn press(&self, keys: &str) {
        self.call(&["send-keys", "--"].into_iter().chain(keys.split(' ')).collect::<Vec<_>>());
    }

    pub fn resize(&self, columns: u32, rows: u32) {
        self.call(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        // tmux passes on at most four sizes a second.
        std::thread::sleep(Duration::from_millis(300));
    }

    pub fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        Run::of(kill.args(["-c", &format!("kill -{name} $(cat pid)")]).current_dir(self.scratch.path(""))).exits(0);
    }

    /// Copies all that the pane receives from now on to a file.
    pub fn record(&self, file: &str) {
        self.scratch.write(file, "");
        self.call(&["pipe-pane", &format!("cat >> '{}'", self.scratch.path(file).display())]);
    }

    /// The screen, once it holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let mut screen = String::new();
        eventually(text, || {
            screen = self.call(&["capture-pane", "-p", "-J"]);
            screen.contains(text)
        });
        screen
    }

    /// Asserts the exit code and that the terminal is as it was. Returns the first line that the viewer left.
    #[track_caller]
    pub fn ended(&self, code: i32) -> String {
        eventually("the exit", || !self.scratch.read("code").is_empty());
        let screen = self.wait_for("ended ");
        assert!(screen.contains(&format!("ended {code}")), "{screen}");
        assert_eq!(self.scratch.read("before"), self.scratch.read("after"));
        assert_eq!(self.call(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
        screen.lines().next().unwrap().trim_end().to_owned()
    }

    /// The grey levels of the half blocks in the top `rows` lines, row after row of pixels.
    pub fn greys(&self, rows: usize) -> Vec<u8> {
        let screen = self.call(&["capture-pane", "-p", "-e", "-N"]);
        let (mut ink, mut paper, mut pixels) = (0, 0, Vec::new());
        for line in screen.lines().take(rows) {
            let (mut upper, mut lower) = (Vec::new(), Vec::new());
            for (index, run) in line.split("\x1b[").enumerate() {
                let (style, cells) = if index == 0 { ("", run) } else { run.split_once('m').unwrap() };
                match style.split(';').collect::<Vec<_>>()[..] {
                    ["38", "2", red, ..] => ink = red.parse().unwrap(),
                    ["48", "2", red, ..] => paper = red.parse().unwrap(),
                    _ => {}
                }
                upper.extend(cells.chars().map(|cell| if cell == '▀' { ink } else { paper }));
                lower.extend(cells.chars().map(|cell| if cell == '▄' { ink } else { paper }));
            }
            pixels.extend(upper.into_iter().chain(lower));
        }
        pixels
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.command().args(["capture-pane", "-p"]).status();
        }
        let _ = self.command().arg("kill-server").status();
    }
}

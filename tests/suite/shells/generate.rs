//! Random scripts in which exactly one command is made to fail.
//!
//! Every job is a real program with its own number. The chosen one fails, and the shell decides
//! whether that ends the script. If it does, no other command can be the culprit.

use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;

use crate::common::Sandbox;

/// A child sets `IN`, so that its job can be chosen apart from the parent's twin.
const FAILS_IF_CHOSEN: &str = r#"echo "$* after $STATUS" >>"$HOME/jobs"
if [ "$1$IN" = "$CHOSEN" ]; then
  : >"$HOME/failed"
  [ -z "$LOUD" ] || echo "error: broken" >&2
  exit 3
fi"#;

/// Writes the programs that generated scripts call.
pub fn install_programs(sandbox: &Sandbox) {
    let talk = "trap '' PIPE\necho working 2>/dev/null\necho 'warning: this is fine' >&2";
    for (name, text) in [
        ("job", FAILS_IF_CHOSEN.to_owned()),
        // A well-known name, which is not taken for a script. Its wording and exit codes are reset below.
        ("jq", FAILS_IF_CHOSEN.to_owned()),
        ("talkative-job", format!("{talk}\n{FAILS_IF_CHOSEN}")),
        (
            "tracing-job",
            format!("set -x\nmkdir -p ./made\ncd .\n{{ {FAILS_IF_CHOSEN}; }} 2>/dev/null"),
        ),
        ("perl", "exec \"$@\"".to_owned()),
        (
            "make",
            "./child \"$1\" && exit\necho 'make: *** [all] Error 3' >&2\nexit 2".to_owned(),
        ),
        ("child", ". \"./$1.sh\"".to_owned()),
    ] {
        let path = sandbox.write(name, format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    sandbox.write(
        ".runblame.toml",
        "[[tool]]\nid = \"jq\"\nprograms = [\"jq\"]\nruns = \"*\"\n",
    );
    sandbox.write("sourced", "SOURCED=1\nmkdir -p ./made\n");
    sandbox.write("quieting", "set +x\n");
    sandbox.write("long-line", "1,2 + 3,".repeat(1500));
}

pub struct Generator {
    rng: Rng,
    is_bash: bool,
    /// A joined `RUN` has one line.
    joined: bool,
    jobs: u32,
    functions: u32,
    variables: u32,
    /// The name and the text of each child script.
    files: Vec<(String, String)>,
    /// The jobs inside them, such as `n4c1`.
    inner_jobs: Vec<String>,
}

/// The job that is made to fail.
pub struct Chosen(pub String);

impl Chosen {
    /// False for a command of a child script, such as `c1.sh`, that is not the job.
    pub fn may_be_at(&self, file: &str, command: &str) -> bool {
        let child = file
            .strip_suffix(".sh")
            .filter(|name| name.starts_with('c'));
        child.is_none_or(|child| {
            self.0
                .strip_suffix(child)
                .is_some_and(|job| Self(job.to_owned()).is(command))
        })
    }

    /// Whether a command is the job, or the call of the child that it is in.
    pub fn is(&self, command: &str) -> bool {
        let name = &self.0[self.0.find('c').unwrap_or(0)..];
        let mut words = command.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|word| word == name)
    }
}

impl Generator {
    pub fn new(seed: u64, is_bash: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            joined: rng.bool(),
            rng,
            is_bash,
            jobs: 0,
            functions: 0,
            variables: 0,
            files: Vec::new(),
            inner_jobs: Vec::new(),
        }
    }

    /// Writes the script's children, and picks a job.
    pub fn choose(&mut self, sandbox: &Sandbox) -> Chosen {
        for (name, text) in &self.files {
            sandbox.write(name, text);
        }
        let own = (1..=self.jobs.max(1)).map(|number| format!("n{number}"));
        let all: Vec<String> = own.chain(self.inner_jobs.clone()).collect();
        Chosen(self.rng.choice(all).unwrap())
    }

    pub fn script(&mut self, traced: bool) -> String {
        let mut lines = vec![format!(
            "set -e{}{}",
            if self.rng.bool() { "u" } else { "" },
            if traced { "x" } else { "" }
        )];
        if self.is_bash && self.rng.bool() {
            lines.push("set -o pipefail".to_owned());
        }
        lines.push("die() { echo \"giving up: $1\" >&2; exit 9; }".to_owned());
        if self.rng.u8(..3) == 0 {
            lines.push("tidy() { code=$?; rm -f ./scratch; echo tidied; exit $code; }".to_owned());
            let handlers = [
                "echo cleaning up; rm -f ./scratch",
                "status=$?; rm -f ./scratch; exit $status",
                "tidy",
            ];
            lines.push(format!("trap '{}' EXIT", handlers[self.rng.usize(..3)]));
        }
        for _ in 0..self.rng.u8(..3) {
            let body = self.block(1);
            lines.push(format!("step{}() {{ {body}; }}", self.functions));
            self.functions += 1;
        }
        lines.extend(
            (0..self.rng.u8(2..8))
                .map(|_| self.statement(0))
                .collect::<Vec<_>>(),
        );
        lines.join(self.separator())
    }

    fn separator(&self) -> &'static str {
        if self.joined { "; " } else { "\n" }
    }

    fn block(&mut self, depth: u8) -> String {
        (0..self.rng.u8(1..4))
            .map(|_| self.statement(depth + 1))
            .collect::<Vec<_>>()
            .join(self.separator())
    }

    fn job(&mut self) -> String {
        self.jobs += 1;
        let arguments = [
            "",
            "",
            " --flag=1",
            " 'a b'",
            " \"it's\"",
            " \"$HOME/x\"",
            " ''",
            " 'é'",
            " /etc/pass*",
            " 'two\n+ lines'",
            " {a,b}",
            " ~/x",
            " >/dev/null",
            " 2>/dev/null",
        ];
        let argument = arguments[self.rng.usize(..arguments.len())];
        let prefix = ["", "", "", "A=1 ", "A='x y' B=\"$HOME\" "][self.rng.usize(..5)];
        // The child shell traces commands that the script has too.
        let program = ["job", "jq", "jq", "talkative-job", "./tracing-job"][self.rng.usize(..5)];
        format!(
            "{prefix}{program} n{}{}",
            self.jobs,
            if self.joined {
                argument.replace('\n', " ")
            } else {
                argument.to_owned()
            }
        )
    }

    /// A child that runs the very commands which its parent runs next.
    fn child_and_its_twins(&mut self) -> String {
        let (name, first_job) = (format!("c{}", self.files.len()), self.jobs + 1);
        let twin = |this: &mut Self| match this.rng.u8(..5) {
            0 => "mkdir -p ./made".to_owned(),
            _ => this
                .job()
                .replace("./tracing-job", "job")
                .replace("'two\n+ lines'", "two"),
        };
        let twins: Vec<String> = (0..self.rng.u8(1..=3)).map(|_| twin(self)).collect();
        let twins = twins.join(self.separator());
        self.inner_jobs
            .extend((first_job..=self.jobs).map(|number| format!("n{number}{name}")));
        let start = ["", "", "echo starting\n", "umask 022\n"][self.rng.usize(..4)];
        let (call, is_sourced) = match self.rng.u8(..11) {
            0 => (format!(". ./{name}.sh"), true),
            1 => (format!("child {name}"), false),
            2 => (format!("bash ./{name}.sh"), false),
            3 => (format!("./child {name} 2>&1"), false),
            4 => (
                format!("./child {name} >./log 2>&1 || {{ cat ./log; exit 1; }}"),
                false,
            ),
            5 => (format!("env A=1 sh ./{name}.sh"), false),
            6 => (format!("perl ./child {name}"), false),
            7 => (format!("make {name}"), false),
            8 => (
                format!("find . -maxdepth 0 -exec ./child {name} {{}} +"),
                false,
            ),
            _ => (format!("./child {name}"), false),
        };
        let text = match is_sourced {
            true => format!(
                "{{ export IN={name}; }} 2>/dev/null\n{start}{twins}\n{{ unset IN; }} 2>/dev/null\n"
            ),
            false => format!(
                "export IN={name}\nset -e{}\n{start}{twins}\n",
                if self.rng.u8(..4) > 0 { "x" } else { "" }
            ),
        };
        self.files.push((format!("{name}.sh"), text));
        [call, twins].join(self.separator())
    }

    /// Statements whose trace is hard to read.
    fn confusing_statement(&mut self) -> String {
        if self.rng.u8(..3) == 0 {
            return self.child_and_its_twins();
        }
        let job = self.job();
        match self.rng.u8(..13) {
            0 => format!("( cd . && {job} ) >./log 2>&1 || {{ cat ./log; exit 1; }}"),
            1 => format!("{job} || {{ cat ./missing.log; exit 1; }}"),
            2 => format!("if ! {job}; then ls ./missing; die again; fi"),
            3 => format!("cat ./long-line; {job}"),
            4 => format!("{job} & pid=$!; {}; wait $pid", self.job()),
            5 => format!("PS4='> '; {job}; PS4='+ '"),
            6 => format!("{{ {job}; {}; }} 2>&1", self.job()),
            7 => format!("verify() {{ [ $? -eq 0 ] || exit 1; }}; set +e; {job}; verify; set -e"),
            8 => format!("eval 'job n{}'", self.jobs),
            9 => format!(". ./quieting; {job}; set -x"),
            10 => format!("again() {{ \"$@\" || \"$@\"; }}; once() {{ {job}; }}; again once"),
            11 => format!("timeout 60 sh -c 'true && job n{}'", self.jobs),
            _ => format!("set +e; {job}; export rc=$?; set -e; [ \"$rc\" = 0 ] || exit \"$rc\""),
        }
    }

    fn rarer_statement(&mut self) -> String {
        let job = self.job();
        match self.rng.u8(..if self.is_bash { 18 } else { 14 }) {
            0 => format!("set +e; {job}; rc=$?; set -e; [ $rc -eq 0 ] || exit $rc"),
            1 => format!("set +e; {job}; if [ $? -ne 0 ]; then echo failed; exit 6; fi; set -e"),
            2 => format!("until {job}; do exit 8; done"),
            3 => format!("{job} || (echo 'it broke' >&2 && false)"),
            4 => format!("{job} || exit $?"),
            5 => format!("w=\"a$(echo \"$({job})\")\" u=$({})", self.job()),
            6 => format!("case \"$({job})\" in *) {} ;; esac", self.job()),
            7 => format!("{{ {job}; {}; }} >./out", self.job()),
            8 => format!(
                "check() {{ local l=$({job}); {} || return 2; }}; check",
                self.job()
            ),
            9 => format!("{job} & wait $!"),
            10 => format!("set +x; {job}; set -x"),
            11 => format!("for try in 1 2; do {job} && break; done; {}", self.job()),
            12 => format!("[ -d / ] && {{ {job} || exit; }}"),
            13 => format!("if [ -d /none ]; then exit 2; elif {job}; then :; else die again; fi"),
            14 => format!(
                "list=(a \"b c\"); for ((i = 0; i < 2; i++)); do {job} \"${{list[@]}}\"; done"
            ),
            15 => format!("trap 'echo failed; exit 11' ERR; {job}; trap - ERR"),
            16 => format!("cat <({job}) >/dev/null; wait; {}", self.job()),
            _ => format!("[[ -d /none || \"$({job})\" != x ]]; (( 1 + 1 ))"),
        }
    }

    fn statement(&mut self, depth: u8) -> String {
        match self.rng.u8(..5) {
            0 => return self.rarer_statement(),
            1 => return self.confusing_statement(),
            _ => {}
        }
        match self.rng.u8(..if depth < 2 { 28 } else { 19 }) {
            0..=3 => self.job(),
            4 => format!("{} && {}", self.job(), self.job()),
            5 => format!("{} || true", self.job()),
            6 => format!("{} || exit 1", self.job()),
            7 => format!("{} || {{ echo 'it broke' >&2; exit 4; }}", self.job()),
            8 => format!("{} || die oops", self.job()),
            9 => format!("{} | {}", self.job(), self.job()),
            10 => {
                self.variables += 1;
                format!("v{}=$({})", { self.variables }, self.job())
            }
            11 => format!("export E=\"$({})\"", self.job()),
            12 => [
                "mkdir -p ./made",
                "echo '+ mkdir -p ./made'",
                "printf unfinished",
                "cd .",
                "echo '+ package@1.0.0'",
                "X=1 Y=2",
            ][self.rng.usize(..6)]
            .to_owned(),
            13 if self.functions > 0 => format!(
                "step{} {}",
                self.rng.u32(..self.functions),
                self.rng.u8(..3)
            ),
            14 => format!("if ! {}; then echo no; exit 5; fi", self.job()),
            15 => format!(
                "rc=0; {} || rc=$?; if [ $rc -ne 0 ]; then exit $rc; fi",
                self.job()
            ),
            16 => format!(
                "{} && {} && {} || exit 7",
                self.job(),
                self.job(),
                self.job()
            ),
            17 if self.is_bash => format!("[[ -d / && -n $HOME ]] && {}", self.job()),
            18 => format!("sh -ec 'job n{0}x; true'; {1}", { self.jobs }, self.job()),
            19 => format!(
                "if {}; then {}; else {}; fi",
                self.job(),
                self.block(depth),
                self.block(depth)
            ),
            20 => format!("for item in a b; do {}; done", self.block(depth)),
            21 => format!("( {} )", self.block(depth)),
            22 => format!(
                "case \"$HOME\" in nowhere) {} ;; *) {} ;; esac",
                self.block(depth),
                self.block(depth)
            ),
            23 => format!("{{ {}; }} 2>/dev/null", self.block(depth)),
            24 => format!(
                "echo a | while read -r line; do {}; done",
                self.block(depth)
            ),
            25 => format!(
                "while {}; do {}; break; done",
                self.job(),
                self.block(depth)
            ),
            26 => format!(". ./sourced; {}", self.job()),
            27 => format!("eval 'true'; {}", self.job()),
            _ => self.job(),
        }
    }
}

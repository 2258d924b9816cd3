//! The pages of the manual that are generated, or that show output.
//! `CRD_CHECK_UPDATE_DOCS=1` rewrites them.

use std::{env, fs};

use clap::{Arg, Args as _, Command};

use crate::project::{Project, repository};

fn page(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

#[track_caller]
fn assert_current(name: &str, current: &str) {
    if env::var_os("CRD_CHECK_UPDATE_DOCS").is_some() {
        fs::write(repository().join(name), current).unwrap();
    }
    assert!(
        page(name) == current,
        "{name} is out of date: run this test with CRD_CHECK_UPDATE_DOCS=1 to get\n{current}"
    );
}

#[test]
fn the_reference_of_rules_is_current() {
    assert_current(
        "docs/rules.md",
        &Project::empty("reference").check("explain --format markdown").passes().stdout,
    );
}

#[test]
fn the_reference_of_flags_is_current() {
    let root = crd_harness::Args::augment_args(Command::new("cargo crd-check"));
    let (global, own): (Vec<_>, Vec<_>) = root.get_arguments().partition(|it| it.is_global_set());
    let mut text = String::from(
        "# Commands and flags\n\nThis page is generated from the definitions behind `--help`.\n",
    );
    text += &section("`cargo crd-check`", &root.get_about().unwrap().to_string(), &own);
    for command in root.get_subcommands() {
        let title = format!("`cargo crd-check {}`", command.get_name());
        text += &section(
            &title,
            &command.get_about().unwrap().to_string(),
            &Vec::from_iter(command.get_arguments()),
        );
    }
    text += &section("For every command", "Cargo's flags have their usual meaning", &global);
    assert_current("docs/flags.md", &text);
}

fn section(title: &str, about: &str, arguments: &[&Arg]) -> String {
    let rows: String = arguments
        .iter()
        .map(|it| format!("| `{}` | {} |\n", usage(it), it.get_help().unwrap()))
        .collect();
    let table =
        if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") };
    format!("\n## {title}\n\n{about}.\n{table}")
}

fn usage(argument: &Arg) -> String {
    let choices: Vec<_> =
        argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    let value = if choices.is_empty() {
        argument.get_value_names().unwrap()[0].to_string()
    } else {
        choices.join("\\|")
    };
    let words = [
        argument.get_short().map(|short| format!("-{short},")),
        argument.get_long().map(|long| format!("--{long}")),
        argument.get_action().takes_values().then_some(value),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(unix)]
#[test]
fn the_tutorial_can_be_followed_and_the_readme_quotes_it() {
    let project = Project::empty("tutorial");
    follow("docs/tutorial.md", &project);
    project.check("--release --deny warnings").passes();

    let readme = page("README.md");
    let quoted = readme.split("```").find_map(|block| block.strip_prefix("text\n")).unwrap();
    assert!(page("docs/tutorial.md").contains(quoted), "the README's output is not the tutorial's");
}

#[cfg(unix)]
#[test]
fn the_page_on_upgrades_can_be_followed_in_its_example() {
    follow("docs/upgrades.md", &released_worker_pool("upgrades"));
}

#[cfg(unix)]
#[test]
fn the_page_on_notes_can_be_followed_in_its_example() {
    let project = released_worker_pool("notes-page");
    follow("docs/notes.md", &project);
    project.check("--release").passes();
}

#[cfg(unix)]
fn released_worker_pool(name: &str) -> Project {
    let project = Project::empty(name);
    let manifest =
        page("examples/worker-pool/Cargo.toml").replace("license.workspace = true\n", "");
    project.write(
        "Cargo.toml",
        &manifest
            .replace("edition.workspace = true", "edition = \"2024\"")
            .replace("[package]", "[workspace]\n[package]"),
    );
    for file in ["src/main.rs", "src/pool.rs"] {
        project.write(file, &page(&format!("examples/worker-pool/{file}")));
    }
    project.lock().check("--accept").passes();
    project.release("v1.0.0");
    project
}

/// A block's info string says what a reader does with it.
#[cfg(unix)]
fn follow(name: &str, project: &Project) {
    use pulldown_cmark::{Event, Parser, Tag};

    let text = page(name);
    let mut current = text.clone();
    for (event, bytes) in Parser::new(&text).into_offset_iter() {
        let Event::Start(Tag::CodeBlock(_)) = event else { continue };
        let block = &text[bytes];
        let (info, body) = block.trim_matches('`').split_once('\n').unwrap();
        let side = |signs: [char; 2]| -> String {
            body.split_inclusive('\n').filter_map(|line| line.strip_prefix(signs)).collect()
        };
        match info.rsplit(' ').next().unwrap().split_once('=') {
            Some(("create", "src/lib.rs")) => _ = project.write("src/lib.rs", body).lock(),
            Some(("create", file)) => _ = project.write(file, body),
            Some(("append", file)) => _ = project.append(file, body),
            Some(("edit", file)) => _ = project.edit(file, &side([' ', '-']), &side([' ', '+'])),
            _ => {
                let printed = transcript(project, body);
                let fence = if printed.contains("```") { "````" } else { "```" };
                current = current.replace(block, &format!("{fence}console\n{printed}{fence}"));
            }
        }
    }
    assert_current(name, &current);
}

/// Each command of the block, and what it prints now.
#[cfg(unix)]
fn transcript(project: &Project, block: &str) -> String {
    let installed = std::path::Path::new(env!("CARGO_BIN_EXE_cargo-crd-check")).parent().unwrap();
    let run = |line: &str| {
        let mut shell = project.command("sh", "-c");
        shell
            .arg(line.replace("cargo crd-check", "cargo-crd-check"))
            .env("PATH", crate::project::path_with(installed));
        for who in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{who}_NAME"), "Test")
                .env(format!("GIT_{who}_EMAIL"), "test@example.com");
        }
        let run = crate::project::Run::of(&mut shell);
        assert!(
            !run.stderr.contains("error") && !run.stderr.contains("fatal"),
            "{line}: {}",
            run.stderr
        );
        format!("$ {line}\n{}", run.stdout)
    };
    block.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

//! The layers that `docs/architecture.md` describes.

use std::{fs, path::Path};

use syn::{UseTree, visit::Visit};

#[test]
fn each_layer_imports_only_those_below_it() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let map = fs::read_to_string(package.join("../docs/architecture.md")).unwrap();
    let table = map.lines().skip_while(|line| !line.starts_with("| In `harness/src/`")).skip(2);
    let layers: Vec<_> = table.map_while(|row| row.split(['`', '/', '.']).nth(1)).collect();
    assert_eq!(
        layers.len() + ["lib", "main"].len(),
        fs::read_dir(package.join("src")).unwrap().count()
    );

    for (depth, layer) in layers.iter().enumerate().skip(1) {
        for entry in walkdir::WalkDir::new(package.join("src").join(layer)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let mut imported = Imported::default();
                imported.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
                let above = imported.0.iter().find(|name| layers[..depth].contains(&name.as_str()));
                assert_eq!(above, None, "{}", path.display());
            }
        }
    }
}

#[test]
fn no_command_imports_another() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/commands")).unwrap() {
        let path = entry.unwrap().path();
        let (source, mut imported) = (fs::read_to_string(&path).unwrap(), Imported::default());
        imported.visit_file(&syn::parse_file(&source).unwrap());
        let names_another =
            imported.0.contains(&"commands".to_owned()) || source.contains("super::");
        assert!(!names_another, "{}", path.display());
    }
}

/// The names that follow `crate::`.
#[derive(Default)]
struct Imported(Vec<String>);

impl Imported {
    fn add(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.0.push(path.ident.to_string()),
            UseTree::Name(name) => self.0.push(name.ident.to_string()),
            UseTree::Rename(name) => self.0.push(name.ident.to_string()),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add(tree)),
            UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Imported {
    fn visit_use_path(&mut self, path: &syn::UsePath) {
        if path.ident == "crate" {
            self.add(&path.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 && path.segments[0].ident == "crate" {
            self.0.push(path.segments[1].ident.to_string());
        }
        syn::visit::visit_path(self, path);
    }
}

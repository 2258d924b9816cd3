//! Where an item could be added to the source so that it can name a given type.

use super::{Crate, Index};

#[derive(Hash)]
pub struct CallSite {
    pub file: String,
    /// In bytes.
    pub offset: usize,
    /// What the type is called there.
    pub name: String,
}

impl Index {
    /// `type_path` is as the compiler spells it. Only the `files` with these labels may be chosen.
    pub fn call_sites_for(
        &self,
        krate: &Crate,
        type_path: &str,
        files: &[String],
    ) -> Vec<CallSite> {
        let name = type_path.rsplit("::").next().unwrap_or_default();
        let mut sites = Vec::new();
        // Only its own block can name a type that is inside a function.
        for declaration in self.declarations(krate) {
            let item = declaration.at.item;
            let is_it = declaration.type_name.as_deref() == Some(name)
                && item
                    .module
                    .iter()
                    .chain(&item.functions)
                    .all(|parent| type_path.contains(&format!("::{parent}")));
            if let Some(end) = item.end_in_function
                && is_it
                && files.contains(&item.site.file.label)
            {
                sites.push(CallSite {
                    file: item.site.file.label.clone(),
                    offset: item.site.file.offset(end),
                    name: name.to_owned(),
                });
            }
        }
        if !sites.is_empty() {
            return sites;
        }

        // The innermost module that is written out sees most. Those below it are a macro's.
        let steps: Vec<String> = type_path
            .split('<')
            .next()
            .unwrap_or_default()
            .split("::")
            .skip(1)
            .map(str::to_owned)
            .collect();
        let Some((_, in_the_crate)) = type_path.split_once("::") else { return sites };
        let own_crate = |opening: char| {
            (format!("{opening}{}::", krate.target.name), format!("{opening}crate::"))
        };
        let mut name = format!("crate::{in_the_crate}");
        for (from, to) in ['<', ' '].map(own_crate) {
            name = name.replace(&from, &to);
        }
        // A module may be called `type` or `gen`.
        let name = name.replace("::", "::r#");
        for depth in (0..steps.len()).rev() {
            let ends =
                krate.modules.get(&steps[..depth]).into_iter().flat_map(|module| &module.ends);
            for (file, offset) in ends.filter(|(file, _)| files.contains(file)) {
                sites.push(CallSite { file: file.clone(), offset: *offset, name: name.clone() });
            }
            if !sites.is_empty() {
                break;
            }
        }
        sites
    }
}

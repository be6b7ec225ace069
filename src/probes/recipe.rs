//! Gets probed copies of script files into a step's container, and leaves the project's own alone.

use super::host::Host;
use crate::dockerfile::Keyword;

/// The name of the build context that lends the copies.
pub const LENDING_CONTEXT: &str = "runblame-probed";

/// What to build.
pub struct Recipe {
    pub dockerfile: String,
    /// The files of [`LENDING_CONTEXT`], each named by its index.
    pub lent: Vec<String>,
}

impl Recipe {
    pub fn plain(dockerfile: String) -> Self {
        let lent = Vec::new();
        Self { dockerfile, lent }
    }

    /// A copied file is copied over, since a mount could not be removed or moved. With
    /// `puts_back`, the image ends up with the files as they were.
    pub(super) fn new<'a>(
        step: &Host,
        dockerfile: String,
        files: impl Iterator<Item = (&'a Host<'a>, String)>,
        puts_back: bool,
    ) -> Self {
        let ancestry = step.origin.dockerfile.ancestry(step.origin.instruction);
        let user = ancestry.iter().rfind(|it| it.keyword == Keyword::User);
        let owner = user.map_or(String::new(), |it| {
            format!(" --chown={}", it.arguments.text.trim())
        });
        let mut recipe = Self::plain(dockerfile);
        let [mut before, mut mounts, mut after] = [const { String::new() }; 3];
        for (host, probed) in files {
            let Some(file) = host.script.file(host.source) else {
                continue;
            };
            let (name, path) = (recipe.lend(probed), &file.path);
            let copy =
                |name| format!("COPY --from={LENDING_CONTEXT} --chmod=755{owner} {name} {path}\n");
            if file.is_mounted {
                mounts +=
                    &format!(" --mount=from={LENDING_CONTEXT},source={name},target={path},rw");
                continue;
            }
            before += &copy(name);
            if puts_back {
                after += &format!("\n{}", copy(recipe.lend(host.text().to_owned())));
            }
        }
        let (text, start) = (&mut recipe.dockerfile, step.origin.instruction().span.start);
        let keyword_end =
            text.len() - text[start..].trim_start().len() + Keyword::Run.as_str().len();
        text.insert_str(keyword_end, &mounts);
        text.insert_str(start, &before);
        text.push_str(&after);
        recipe
    }

    fn lend(&mut self, text: String) -> usize {
        self.lent.push(text);
        self.lent.len() - 1
    }
}

//! Markdown as Discord's client reads it: from left to right, with the first rule that fits.

/// What a person sees of a message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rendered {
    /// All of its text.
    pub text: String,
    /// The targets of its links.
    pub links: Vec<String>,
    /// Its bold passages.
    pub bold: Vec<String>,
    /// Its code, inline or in blocks.
    pub code: Vec<String>,
}

impl Rendered {
    pub(super) fn of(markdown: &str) -> Self {
        let mut rendered = Self::default();
        rendered.read(markdown);
        rendered
    }

    fn read(&mut self, mut source: &str) {
        let mut starts_line = true;
        while let Some(first) = source.chars().next() {
            let block = if starts_line { self.block(source) } else { None };
            let rest = block.or_else(|| self.inline(source)).unwrap_or_else(|| {
                self.text.push(first);
                &source[first.len_utf8()..]
            });
            starts_line = source[..source.len() - rest.len()].ends_with('\n');
            source = rest;
        }
    }

    fn block<'a>(&mut self, source: &'a str) -> Option<&'a str> {
        let quoted: Vec<_> =
            source.split_inclusive('\n').map_while(|line| line.strip_prefix("> ")).collect();
        if !quoted.is_empty() {
            self.read(&quoted.concat());
            return Some(&source[quoted.iter().map(|line| line.len() + 2).sum()..]);
        }
        let marks = ["# ", "## ", "### ", "-# ", "- ", "* ", ">>> "];
        marks.into_iter().find_map(|mark| source.trim_start_matches(' ').strip_prefix(mark))
    }

    fn inline<'a>(&mut self, source: &'a str) -> Option<&'a str> {
        match source.chars().next()? {
            '\\' => {
                let escaped = source[1..].chars().next();
                let escaped =
                    escaped.filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace())?;
                self.text.push(escaped);
                Some(&source[1 + escaped.len_utf8()..])
            }
            '`' => self.code(source),
            '[' => {
                let (label, rest) = source[1..].split_once("](")?;
                let angled = rest.strip_prefix('<').and_then(|rest| rest.split_once(">)"));
                let (target, rest) = angled.or_else(|| rest.split_once(')'))?;
                self.read(label);
                self.links.push(target.into());
                Some(rest)
            }
            '<' => {
                let (url, rest) = source[1..].split_once('>')?;
                (url.contains(":/") && !url.contains(' ')).then(|| self.link(url, rest))
            }
            'h' if source.starts_with("https://") || source.starts_with("http://") => {
                let run = source.split(|c: char| c.is_whitespace() || c == '<').next()?;
                let url = run.trim_end_matches(|c| ".,:;\"')]".contains(c));
                Some(self.link(url, &source[url.len()..]))
            }
            _ => ["**", "__", "~~", "||", "*", "_"].iter().find_map(|it| self.emphasis(source, it)),
        }
    }

    fn link<'a>(&mut self, url: &str, rest: &'a str) -> &'a str {
        self.text.push_str(url);
        self.links.push(url.into());
        rest
    }

    fn code<'a>(&mut self, source: &'a str) -> Option<&'a str> {
        let fence = ["```", "``", "`"].into_iter().find(|fence| source.starts_with(fence))?;
        let (inside, rest) = source[fence.len()..].split_once(fence)?;
        let code = match inside.split_once('\n') {
            Some((language, code)) if fence == "```" && !language.contains(' ') => {
                code.trim_matches('\n')
            }
            _ if fence == "``" => inside.trim_matches(' '),
            _ => inside,
        };
        self.text.push_str(code);
        self.code.push(code.into());
        Some(rest)
    }

    /// Its end is looked for with no regard for code or links.
    fn emphasis<'a>(&mut self, source: &'a str, mark: &str) -> Option<&'a str> {
        let (inside, mut escaped) = (source.strip_prefix(mark)?, false);
        let (end, _) = inside.char_indices().find(|&(at, character)| {
            let ends = !escaped && at > 0 && inside[at..].starts_with(mark);
            escaped = !escaped && character == '\\';
            ends
        })?;
        let start = self.text.len();
        self.read(&inside[..end]);
        self.bold.extend((mark == "**").then(|| self.text[start..].into()));
        Some(&inside[end + mark.len()..])
    }
}

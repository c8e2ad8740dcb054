//! What a Slack client makes of mrkdwn.

/// A message, as people see it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rendered {
    /// Its text, with no markup and none of the characters that show nothing.
    pub text: String,
    /// Each style's mark, and the text that has it.
    pub styles: Vec<(&'static str, String)>,
    /// The targets of its links.
    pub links: Vec<String>,
    /// Whether it notifies anyone by mentioning them.
    pub pings: bool,
}

pub(super) fn render(mrkdwn: &str) -> Rendered {
    let (mut rendered, mut rest) = (Rendered::default(), mrkdwn);
    while let Some((before, (code, after))) =
        rest.split_once("```").and_then(|(before, it)| Some((before, it.split_once("```")?)))
    {
        rendered.lines(before);
        rendered.styled("```", |it| it.inline(code.trim_matches('\n'), false));
        rest = after;
    }
    rendered.lines(rest);
    rendered
}

fn is_edge(c: Option<char>) -> bool {
    c.is_none_or(|c| c.is_whitespace() || c.is_ascii_punctuation() || c == '\u{200B}')
}

fn visible(text: &str) -> String {
    let text = text.replace(['\u{200B}', '\u{2060}'], "");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The mark that `text` starts with, what it encloses, and what follows.
fn enclosed(text: &str) -> Option<(&'static str, &str, &str)> {
    let mark = ["*", "_", "~", "`"].into_iter().find(|mark| text.starts_with(mark))?;
    let splits = text[1..].match_indices(mark).map(|(at, _)| (&text[1..=at], &text[at + 2..]));
    let is_tight = |inner: &str| !inner.is_empty() && inner.trim() == inner;
    let mut closed =
        splits.filter(|(inner, after)| is_tight(inner) && is_edge(after.chars().next()));
    closed.next().map(|(inner, after)| (mark, inner, after))
}

impl Rendered {
    fn lines(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            match line.strip_prefix('>').or(line.strip_prefix("&gt;")) {
                Some(quote) => {
                    self.styled(">", |it| it.inline(quote.trim_start_matches(' '), true))
                }
                None => self.inline(line, true),
            }
        }
    }

    fn styled(&mut self, mark: &'static str, write: impl FnOnce(&mut Self)) {
        let start = self.text.len();
        write(self);
        self.styles.push((mark, self.text[start..].trim_end().into()));
    }

    /// Angle brackets count even in code, where `marks` do not.
    fn inline(&mut self, text: &str, marks: bool) {
        let (mut rest, mut previous, mut plain) = (text, None, String::new());
        while let Some(c) = rest.chars().next() {
            let bracketed = rest.strip_prefix('<').and_then(|it| it.split_once('>'));
            let styled = (marks && is_edge(previous)).then(|| enclosed(rest)).flatten();
            if bracketed.is_some() || styled.is_some() {
                self.text += &visible(&std::mem::take(&mut plain));
            }
            rest = if let Some((inside, after)) = bracketed {
                let (target, label) = inside.split_once('|').unwrap_or((inside, inside));
                self.pings |= target.starts_with(['@', '!']);
                self.links.extend(target.contains(':').then(|| visible(target)));
                self.text += &visible(label);
                after
            } else if let Some((mark, inner, after)) = styled {
                self.styled(mark, |it| it.inline(inner, mark != "`"));
                after
            } else {
                plain.push(c);
                &rest[c.len_utf8()..]
            };
            previous = Some(c);
        }
        self.text += &visible(&plain);
    }
}

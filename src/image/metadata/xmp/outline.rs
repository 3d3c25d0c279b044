//! Where an XMP packet's elements and attributes lie, so that some can be changed while all other bytes stay.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use xmlparser::{ElementEnd, Token, Tokenizer};

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Markup {
    Element,
    Attribute,
    /// Its name is the prefix, and its namespace the one declared.
    Declaration,
}

pub(super) struct Node<'a> {
    pub markup: Markup,
    pub namespace: &'a str,
    pub name: &'a str,
    pub whole: Range<usize>,
    /// Between the tags or the quotes.
    pub value: Range<usize>,
}

/// The packet as ASCII of the same length, so that text in a careless encoding does not stop the tokenizer.
pub(super) fn masked(packet: &[u8]) -> String {
    let mask = |&byte: &u8| match byte {
        ..b' ' => b' ',
        b' '..=b'~' => byte,
        _ => b'_',
    };
    String::from_utf8(packet.iter().map(mask).collect()).unwrap_or_default()
}

/// The nodes in the order in which they start, unless the text is no XML.
pub(super) fn nodes(text: &str) -> Option<Vec<Node<'_>>> {
    let (mut nodes, mut open, mut namespaces) = (Vec::<Node>::new(), Vec::new(), HashMap::new());
    for token in Tokenizer::from(text) {
        // Until its tag ends, a node holds its prefix in place of its namespace.
        match token.ok()? {
            Token::ElementStart { prefix, local, span } => {
                open.push(nodes.len());
                let (namespace, name) = (prefix.as_str(), local.as_str());
                nodes.push(Node { markup: Markup::Element, namespace, name, whole: span.range(), value: 0..0 });
            }
            Token::Attribute { prefix, local, value, span } => {
                let (markup, namespace, name) = match (prefix.as_str(), local.as_str()) {
                    ("xmlns", name) => (Markup::Declaration, value.as_str(), name),
                    ("", "xmlns") => (Markup::Declaration, value.as_str(), ""),
                    (prefix, name) => (Markup::Attribute, prefix, name),
                };
                if markup == Markup::Declaration {
                    namespaces.insert(name, namespace);
                }
                nodes.push(Node { markup, namespace, name, whole: span.range(), value: value.range() });
            }
            Token::ElementEnd { end: ElementEnd::Close(_, name), span } => {
                let element = nodes.get_mut(open.pop()?).filter(|element| element.name == name.as_str())?;
                (element.whole.end, element.value.end) = (span.end(), span.start());
            }
            Token::ElementEnd { end, span } => {
                let index = if end == ElementEnd::Empty { open.pop()? } else { *open.last()? };
                (nodes[index].whole.end, nodes[index].value) = (span.end(), span.end()..span.end());
                for node in nodes[index..].iter_mut().filter(|node| node.markup != Markup::Declaration) {
                    node.namespace = namespaces.get(node.namespace).copied().unwrap_or_default();
                }
            }
            _ => {}
        }
    }
    open.is_empty().then_some(nodes)
}

/// The packet with some ranges, in rising order, replaced. One that lies in an earlier one is passed over.
pub(super) fn spliced(packet: &[u8], edits: impl IntoIterator<Item = (Range<usize>, String)>) -> Vec<u8> {
    let (mut result, mut done) = (Vec::with_capacity(packet.len()), 0);
    for (range, text) in edits {
        if range.start >= done {
            result.extend([&packet[done..range.start], text.as_bytes()].concat());
            done = range.end;
        }
    }
    result.extend(&packet[done..]);
    result
}

fn root<'a>(nodes: &'a [Node<'a>]) -> Option<&'a Node<'a>> {
    nodes.iter().find(|node| (node.markup, node.namespace, node.name) == (Markup::Element, RDF, "RDF"))
}

/// The packet's descriptions that say something, each declaring its own namespaces so that it fits any packet.
pub(super) fn descriptions(packet: &[u8]) -> Option<Vec<u8>> {
    /// Bounds what repeating the declarations may add.
    const MAX_BYTES: usize = 32 << 20;
    let text = masked(packet);
    let nodes = nodes(&text)?;
    let body = root(&nodes)?.value.clone();
    let (outside, mut inside) = nodes.split_at(nodes.partition_point(|node| node.whole.start < body.start));
    let shared: HashMap<_, _> = declarations(outside).map(|node| (node.name, node.whole.start)).collect();
    let shared: Vec<_> = declarations(outside).filter(|node| shared[node.name] == node.whole.start).collect();
    let mut result = Vec::new();
    while let Some(Node { whole, .. }) = inside.first().filter(|node| node.whole.start < body.end) {
        let own = inside.split_off(..inside.partition_point(|node| node.whole.start < whole.end))?;
        if own.iter().all(|node| node.markup == Markup::Declaration || node.namespace == RDF) {
            continue;
        }
        let in_tag = declarations(own).filter(|node| node.whole.start < own[0].value.start);
        let declared: HashSet<_> = in_tag.map(|node| node.name).collect();
        let name_end = whole.start + text[whole.clone()].find([' ', '/', '>'])?;
        result.extend(&packet[whole.start..name_end]);
        for node in shared.iter().filter(|node| !declared.contains(node.name)) {
            result.extend([b" ", &packet[node.whole.clone()]].concat());
        }
        result.extend(&packet[name_end..whole.end]);
        if result.len() > MAX_BYTES {
            return None;
        }
    }
    Some(result)
}

fn declarations<'a>(nodes: &'a [Node<'a>]) -> impl Iterator<Item = &'a Node<'a>> {
    nodes.iter().filter(|node| node.markup == Markup::Declaration)
}

/// A packet of these descriptions alone.
pub(super) fn wrapped(descriptions: &[u8]) -> Vec<u8> {
    let head = format!(r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}">"#);
    [head.as_bytes(), descriptions, b"</rdf:RDF></x:xmpmeta>"].concat()
}

/// The packet with more descriptions, if it has a place for them.
pub(super) fn extended(packet: &[u8], descriptions: &[u8]) -> Option<Vec<u8>> {
    let text = masked(packet);
    let end = root(&nodes(&text)?).filter(|root| root.value.end < root.whole.end)?.value.end;
    Some([&packet[..end], descriptions, &packet[end..]].concat())
}

/// A description that tells a JPEG's reader of the rest of the packet.
pub(super) fn pointer_to(digest: &str) -> String {
    format!(
        r#"<rdf:Description xmlns:rdf="{RDF}" rdf:about="" xmlns:xmpNote="{}" xmpNote:HasExtendedXMP="{digest}"/>"#,
        super::NOTE
    )
}

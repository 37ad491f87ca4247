//! The graph as a table, as Graphviz's DOT and as a Mermaid flowchart.
//!
//! Nodes are drawn under numbers, so that text from the cluster appears only in escaped labels.
//! Each format is a few lines of text, and a library would not escape what steers a terminal.

use std::collections::HashMap;
use std::io::{self, Write};

use headcount_api::answer::{Graph, GraphNode, Relation};
use headcount_core::Name;

use super::{NONE, Table, note};
use crate::runtime::terminal::printable;

const DOWN: &str = "#c62828";

/// The nodes' indices in the graph, by namespace.
fn namespaces(graph: &Graph) -> Vec<Vec<(usize, &GraphNode)>> {
    let mut nodes: Vec<_> = graph.nodes.iter().enumerate().collect();
    nodes.sort_by_key(|(_, node)| &node.namespace);
    nodes
        .chunk_by(|(_, a), (_, b)| a.namespace == b.namespace)
        .map(<[_]>::to_vec)
        .collect()
}

/// The name of a node's box. Mermaid takes no empty one.
fn heading(node: &GraphNode) -> &str {
    match node.namespace.as_str() {
        "" => "(cluster)",
        namespace => namespace,
    }
}

/// The edges, with the indices of their ends.
fn edges(graph: &Graph) -> impl Iterator<Item = (usize, usize, Relation)> {
    let indices: HashMap<_, _> = graph
        .nodes
        .iter()
        .enumerate()
        .map(|(index, node)| (&node.id, index))
        .collect();
    graph.edges.iter().filter_map(move |edge| {
        Some((
            *indices.get(&edge.from)?,
            *indices.get(&edge.to)?,
            edge.relation,
        ))
    })
}

fn caption(relation: Relation) -> &'static str {
    match relation {
        Relation::Ready => "ready",
        Relation::Listed => "no traffic",
        Relation::Selected => "not listed",
        Relation::Alias => "alias",
        Relation::Depends => "depends",
        _ => "owns",
    }
}

/// A row for each backend of each Service, and below them one for each dependent.
pub fn table(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let mut owners = HashMap::new();
    let mut backends = HashMap::<_, Vec<_>>::new();
    let mut dependents = Vec::new();
    for (from, to, relation) in edges(graph) {
        match relation {
            Relation::Owns => drop(owners.insert(to, &graph.nodes[from])),
            Relation::Depends => dependents.push((to, from)),
            _ => backends.entry(from).or_default().push((to, relation)),
        }
    }
    let mut rows = Vec::new();
    for (index, service) in graph.nodes.iter().enumerate() {
        if service.kind != "Service" {
            continue;
        }
        let namespace = service.namespace.to_string();
        let name = service.name.to_string();
        let Some(listed) = backends.remove(&index) else {
            rows.push(vec![namespace, name, NONE.to_owned()]);
            continue;
        };
        for (to, relation) in listed {
            let owner = match owners.get(&to) {
                Some(owner) => format!("{}/{}", owner.kind, owner.name),
                None => NONE.to_owned(),
            };
            rows.push(vec![
                namespace.clone(),
                name.clone(),
                graph.nodes[to].name.to_string(),
                caption(relation).to_owned(),
                owner,
            ]);
        }
    }
    if rows.is_empty() {
        note("No Services found.");
        return Ok(());
    }
    Table::new(&["NAMESPACE", "SERVICE", "BACKEND", "STATE", "WORKLOAD"])
        .sparing(&["WORKLOAD"])
        .write(out, rows)?;
    if dependents.is_empty() {
        return Ok(());
    }
    dependents.sort_unstable();
    let row = |&(service, dependent): &(usize, usize)| {
        let [service, dependent] = [service, dependent].map(|index| &graph.nodes[index]);
        let name = Name::new(dependent.namespace.clone(), dependent.name.clone());
        vec![
            service.namespace.to_string(),
            service.name.to_string(),
            format!("{} {name}", dependent.kind),
        ]
    };
    writeln!(out)?;
    let rows: Vec<_> = dependents.iter().map(row).collect();
    Table::new(&["NAMESPACE", "SERVICE", "DEPENDENT"]).write(out, rows)
}

pub fn dot(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let escaped = |text: &str| {
        printable(text)
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    writeln!(out, "digraph headcount {{\n  rankdir=LR;")?;
    for (cluster, nodes) in namespaces(graph).iter().enumerate() {
        writeln!(
            out,
            "  subgraph cluster_{cluster} {{\n    label=\"{}\";",
            escaped(heading(nodes[0].1))
        )?;
        for (index, node) in nodes {
            let shape = if node.kind == "Service" {
                "ellipse"
            } else {
                "box"
            };
            let colour = if node.ready == Some(false) {
                format!(", color=\"{DOWN}\"")
            } else {
                String::new()
            };
            let label = format!("{}\\n{}", escaped(&node.kind), escaped(&node.name));
            writeln!(
                out,
                "    n{index} [label=\"{label}\", shape={shape}{colour}];"
            )?;
        }
        writeln!(out, "  }}")?;
    }
    for (from, to, relation) in edges(graph) {
        match relation {
            Relation::Ready | Relation::Depends => writeln!(out, "  n{from} -> n{to};"),
            // Drawn backwards, so that Services, pods and workloads form three columns.
            Relation::Owns => writeln!(out, "  n{to} -> n{from} [dir=back, style=dotted];"),
            _ => writeln!(
                out,
                "  n{from} -> n{to} [style=dashed, label=\"{}\"];",
                caption(relation)
            ),
        }?;
    }
    writeln!(out, "}}")
}

pub fn mermaid(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let escaped = |text: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
        let entity = |c: char| {
            if is_plain(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        printable(text).chars().map(entity).collect::<String>()
    };
    writeln!(
        out,
        "flowchart LR\n  classDef down stroke:{DOWN},stroke-width:2px"
    )?;
    for (cluster, nodes) in namespaces(graph).iter().enumerate() {
        writeln!(
            out,
            "  subgraph ns{cluster} [\"{}\"]",
            escaped(heading(nodes[0].1))
        )?;
        for (index, node) in nodes {
            let (open, close) = if node.kind == "Service" {
                ("([", "])")
            } else {
                ("[", "]")
            };
            let class = if node.ready == Some(false) {
                ":::down"
            } else {
                ""
            };
            writeln!(
                out,
                "    n{index}{open}\"{} {}\"{close}{class}",
                escaped(&node.kind),
                escaped(&node.name)
            )?;
        }
        writeln!(out, "  end")?;
    }
    for (from, to, relation) in edges(graph) {
        match relation {
            Relation::Ready | Relation::Depends => writeln!(out, "  n{from} --> n{to}"),
            Relation::Owns => writeln!(out, "  n{to} -.- n{from}"),
            _ => writeln!(out, "  n{from} -.->|{}| n{to}", caption(relation)),
        }?;
    }
    Ok(())
}

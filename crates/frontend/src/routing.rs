//! How a page is declared, and how the router finds it.

use leptos::prelude::*;
use leptos_router::{PartialPathMatch, PathSegment, PossibleRouteMatch};

/// A web page. Its route and its entry in the navigation bar both come from this declaration.
pub struct Page {
    /// The URL path, without the base path.
    pub path: &'static str,
    pub view: fn() -> AnyView,
    pub navigation: Navigation,
}

/// How a page appears in the navigation bar.
#[derive(Clone, Copy)]
pub enum Navigation {
    /// The page has a link with this label.
    Link(&'static str),
    /// The page has a link with this label, and can show only one cluster, so the link always names a cluster.
    ClusterLink(&'static str),
    /// The page has no link. While it is open, the link to this path is highlighted.
    Under(&'static str),
    Hidden,
}

impl Page {
    /// The label of the page's link in the navigation bar.
    pub fn label(&self) -> Option<&'static str> {
        match self.navigation {
            Navigation::Link(label) | Navigation::ClusterLink(label) => Some(label),
            Navigation::Under(_) | Navigation::Hidden => None,
        }
    }

    /// The path of the link that is highlighted while the page is open.
    pub fn section_path(&self) -> Option<&'static str> {
        match self.navigation {
            Navigation::Link(_) | Navigation::ClusterLink(_) => Some(self.path),
            Navigation::Under(path) => Some(path),
            Navigation::Hidden => None,
        }
    }
}

/// Every page. The layout reads the list from context, because the pages import the layout.
#[derive(Clone, Copy)]
pub struct PageList(pub &'static [Page]);

/// Matches a whole URL path, with or without a final slash.
/// The router's own `path!` takes only a literal, and its `StaticSegment` matches only one segment.
#[derive(Clone, Copy)]
pub struct ExactPath(pub &'static str);

impl PossibleRouteMatch for ExactPath {
    fn optional(&self) -> bool {
        false
    }

    fn test<'a>(&self, path: &'a str) -> Option<PartialPathMatch<'a>> {
        let is_match = path.strip_suffix('/').unwrap_or(path) == self.0.trim_end_matches('/');
        is_match.then(|| PartialPathMatch::new("", Vec::new(), path))
    }

    fn generate_path(&self, path: &mut Vec<PathSegment>) {
        path.push(PathSegment::Static(self.0.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_matches_only_its_whole_path() {
        let matches = |route, path| ExactPath(route).test(path).is_some();
        assert!(matches("/", "") && matches("/", "/"));
        assert!(matches("/topics/topic", "/topics/topic") && matches("/topics", "/topics/"));
        assert!(!matches("/", "/topics") && !matches("/topics", "/topics/topic") && !matches("/map", "/maps"));
    }
}

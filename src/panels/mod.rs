//! A program's panels: what they hold, and how they look as text, as pictures and as a page.

pub mod html;
pub mod picture;
mod text;
mod widget;

pub use widget::{Kind, Quantity, Widget, describe};

mod conf;
mod fuzz;
mod imports;
mod syntax;

/// A spec that uses every construct, as the printer lays it out.
const TOUR: &str = include_str!("tour.spec");

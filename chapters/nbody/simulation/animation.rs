//! The bodies as a GIF: seen along z on the left and along y on the right, with the time in a corner.

use anyhow::Result;
use gif::{Encoder, Frame, Repeat};

use super::state::Real4;

/// The side of one view, in pixels.
const SIDE: usize = 360;
const WIDTH: usize = 2 * SIDE;
/// The palette runs from the empty sky, 0, to the brightest.
const BRIGHTEST: u8 = 63;

/// The side of a dot of a character, which can then be read on a phone.
const DOT: usize = 4;
/// Three by five dots a character, one octal digit a row.
const GLYPHS: [(char, u16); 14] = [
    ('0', 0o75557),
    ('1', 0o26227),
    ('2', 0o71747),
    ('3', 0o71717),
    ('4', 0o55711),
    ('5', 0o74717),
    ('6', 0o74757),
    ('7', 0o71111),
    ('8', 0o75757),
    ('9', 0o75717),
    ('.', 0o00002),
    ('-', 0o00700),
    ('=', 0o07070),
    ('t', 0o27223),
];

/// An animation that is being drawn.
pub struct Animation {
    encoder: Encoder<Vec<u8>>,
    centre: [f64; 3],
    pixels_per_unit: f64,
}

impl Animation {
    /// Fixes the view, on `bodies` with some room around them.
    pub fn new(bodies: &[Real4]) -> Result<Self> {
        let centre =
            [0, 1, 2].map(|k| bodies.iter().map(|body| body[k]).sum::<f64>() / bodies.len() as f64);
        let distance = |body: &Real4| {
            (0..3)
                .map(|k| (body[k] - centre[k]).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let mut distances: Vec<f64> = bodies.iter().map(distance).collect();
        // Nine bodies in ten set the scale, so that a few escapers do not.
        let (_, &mut radius, _) =
            distances.select_nth_unstable_by(bodies.len() * 9 / 10, f64::total_cmp);
        let pixels_per_unit = SIDE as f64 / 3.0 / if radius > 0.0 { radius } else { 1.0 };

        let shade = |k: u8| {
            let light = f64::from(k) / f64::from(BRIGHTEST);
            [
                8.0 + 247.0 * light.powf(1.3),
                10.0 + 240.0 * light,
                24.0 + 205.0 * light.sqrt(),
            ]
            .map(|value| value as u8)
        };
        let palette: Vec<u8> = (0..=BRIGHTEST).flat_map(shade).collect();
        let mut encoder = Encoder::new(Vec::new(), WIDTH as u16, SIDE as u16, &palette)?;
        encoder.set_repeat(Repeat::Infinite)?;
        Ok(Self {
            encoder,
            centre,
            pixels_per_unit,
        })
    }

    /// Adds a frame.
    pub fn add(&mut self, time: f64, bodies: &[Real4]) -> Result<()> {
        let dot = match bodies.len() {
            0..=300 => 3,
            301..=10_000 => 2,
            _ => 1,
        };
        let mut counts = vec![0_u32; WIDTH * SIDE];
        for body in bodies {
            let offset = |k: usize| (body[k] - self.centre[k]) * self.pixels_per_unit;
            for (left, upward) in [(0, 1), (SIDE, 2)] {
                let (x, y) = (
                    SIDE as f64 / 2.0 + offset(0),
                    SIDE as f64 / 2.0 - offset(upward),
                );
                if [x, y]
                    .iter()
                    .all(|place| (0.0..(SIDE - dot) as f64).contains(place))
                {
                    square(left + x as usize, y as usize, dot).for_each(|pixel| counts[pixel] += 1);
                }
            }
        }
        // Brightness goes with the logarithm of the bodies in a pixel, on one scale for all frames.
        let full = (2.0 + bodies.len() as f64 / 1000.0).ln_1p();
        let shade = |&count: &u32| {
            (f64::from(count).ln_1p() / full * f64::from(BRIGHTEST)).min(BRIGHTEST.into()) as u8
        };
        let mut pixels: Vec<u8> = counts.iter().map(shade).collect();
        (0..SIDE).for_each(|y| pixels[y * WIDTH + SIDE] = BRIGHTEST / 4);

        for (place, character) in format!("t = {time:.3}")
            .chars()
            .take(SIDE / (4 * DOT))
            .enumerate()
        {
            let glyph = GLYPHS
                .iter()
                .find(|(known, _)| *known == character)
                .map_or(0, |&(_, glyph)| glyph);
            for bit in (0..15).filter(|bit| glyph >> (14 - bit) & 1 == 1) {
                square(10 + DOT * (4 * place + bit % 3), 10 + DOT * (bit / 3), DOT)
                    .for_each(|pixel| pixels[pixel] = BRIGHTEST);
            }
        }
        let frame = Frame::from_indexed_pixels(WIDTH as u16, SIDE as u16, pixels, None);
        Ok(self.encoder.write_frame(&Frame { delay: 10, ..frame })?)
    }

    /// The bytes of the file.
    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(self.encoder.into_inner()?)
    }
}

/// The pixels of a square with its top left corner at (x, y).
fn square(x: usize, y: usize, side: usize) -> impl Iterator<Item = usize> {
    (0..side * side).map(move |k| (y + k / side) * WIDTH + x + k % side)
}

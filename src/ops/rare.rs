//! Slow paths that few arguments need, kept out of the loops that vectorise.

use std::array;

use super::Function;
use super::trace::Tracer;
use super::word::{Bits, Host, Machine};

/// What a composite operation does about its slow path.
pub trait Rare<M: Machine> {
    /// `slow` of `arguments` where `condition` holds, and `usual` elsewhere.
    fn rare<const I: usize, const O: usize, F: Function<I, O>>(
        &mut self,
        condition: Bits<M>,
        slow: F,
        arguments: [Bits<M>; I],
        usual: [Bits<M>; O],
    ) -> [Bits<M>; O];
}

/// Takes the slow path, for [`Function::apply`].
pub struct Take;

impl Rare<Host> for Take {
    #[inline(always)]
    fn rare<const I: usize, const O: usize, F: Function<I, O>>(
        &mut self,
        condition: Bits<Host>,
        _: F,
        arguments: [Bits<Host>; I],
        usual: [Bits<Host>; O],
    ) -> [Bits<Host>; O] {
        if condition.0 != 0 { Bits::<Host>::wrap(F::apply(Bits::<Host>::unwrap(arguments))) } else { usual }
    }
}

/// Only notes that the slow path was needed, for [`Function::common`].
pub struct Flag(pub bool);

impl Rare<Host> for Flag {
    #[inline(always)]
    fn rare<const I: usize, const O: usize, F: Function<I, O>>(
        &mut self,
        condition: Bits<Host>,
        _: F,
        _: [Bits<Host>; I],
        usual: [Bits<Host>; O],
    ) -> [Bits<Host>; O] {
        self.0 |= condition.0 != 0;
        usual
    }
}

impl Rare<Tracer> for Tracer {
    fn rare<const I: usize, const O: usize, F: Function<I, O>>(
        &mut self,
        condition: Bits<Tracer>,
        _: F,
        arguments: [Bits<Tracer>; I],
        usual: [Bits<Tracer>; O],
    ) -> [Bits<Tracer>; O] {
        let slow: [_; O] = Tracer::call_if(condition, F::OP, &arguments);
        array::from_fn(|index| condition.select(slow[index], usual[index]))
    }
}

//! Each kernel's speed on one thread, and its share of the core's peak in the same moments.
//!
//! `cargo bench -p lariat-kernels -- [WORDS OF A CASE]`

use std::time::Instant;

use lariat_kernels::{
    Attention, Format, Job, Level, Operand, Output, Precision, Tensor, Workspace, attention,
    convolution, multiply_registers, product,
};

const ROUNDS: usize = 15;
/// Weights are taken in turn from this much memory, so that they are in no cache.
const WEIGHT_BYTES: usize = 384 << 20;

struct Bench {
    level: Level,
    filter: String,
    /// As F32, as F16 and as any block's scale, these bytes are an ordinary number.
    memory: Vec<u8>,
    used: usize,
}

impl Bench {
    /// `make` gets fresh weights, an input and an output.
    fn case(
        &mut self,
        name: &str,
        operand: Operand,
        [weight_bytes, outputs, work]: [usize; 3],
        make: impl for<'a> Fn(&'a [u8], &'a [f32], Output<'a>) -> Option<Job<'a>>,
    ) {
        if !name.contains(&self.filter) {
            return;
        }
        let (input, mut output) = (vec![0.3; 1 << 22], vec![0.0_f32; outputs]);
        let (workspace, repeats) = (&mut Workspace::default(), 300_000_000_usize.div_ceil(work));
        let mut round = || {
            let began = Instant::now();
            let peak = multiply_registers(self.level, operand, 1 << 20) as f64
                / began.elapsed().as_secs_f64();
            let began = Instant::now();
            for _ in 0..repeats {
                self.used = (self.used + weight_bytes.next_multiple_of(64)) % (WEIGHT_BYTES / 2);
                let start = self.used + self.memory.as_ptr().align_offset(64);
                let job = make(&self.memory[start..], &input, Output::new(&mut output));
                assert!(job.expect("a kernel").run(workspace, &|| false));
            }
            let rate = (work * repeats) as f64 / began.elapsed().as_secs_f64();
            [rate / peak, rate, peak]
        };
        let mut rounds = [(); ROUNDS].map(|()| round());
        rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [share, rate, peak] = rounds[ROUNDS / 2].map(|figure| figure / 1e9);
        let reading = rate * weight_bytes as f64 / work as f64;
        println!("| {name} | {rate:.0} | {peak:.0} | {:.0}% | {reading:.1} |", share * 1e11);
    }

    fn product(&mut self, format: Format, [length, rows, columns]: [usize; 3]) {
        let level = self.level;
        let operand = match format {
            Format::F32 => Operand::Floats,
            _ if level.fewest_columns(format) > 1 => Operand::Pairs,
            _ => Operand::Bytes,
        };
        let name = format!("{format:?}, {rows} rows of {length}, by {columns}");
        let sizes = [format.bytes(length) * rows, rows * columns, length * rows * columns];
        self.case(&name, operand, sizes, |weights, input, output| {
            let weights = Tensor::dense(weights, format, [length, rows, 1, 1])?;
            let input = Tensor::dense(input, Format::F32, [length, columns, 1, 1])?;
            product(level, weights, input, Precision::Full, output, 1)
        });
    }

    fn attention(&mut self, [width, heads, shared]: [usize; 3], count: usize, length: usize) {
        let (level, bytes) = (self.level, 2 * width * shared * length);
        let name = format!("attention, {heads} heads of {width}, {count} on {length}");
        let sizes = [2 * bytes, width * heads * count, 2 * width * heads * count * length];
        self.case(&name, Operand::Floats, sizes, |cache, input, output| {
            let cached = |cache| {
                Tensor::new(
                    cache,
                    Format::F16,
                    [width, length, shared, 1],
                    [2, 2 * width * shared, 2 * width, 0],
                )
            };
            let inputs = Attention {
                queries: Tensor::dense(input, Format::F32, [width, count, heads, 1])?,
                keys: cached(cache)?,
                values: cached(&cache[bytes..])?,
                mask: None,
                sinks: None,
                scale: 0.1,
                soft_cap: 0.0,
                max_bias: 0.0,
            };
            attention(level, inputs, inputs.has_few_queries(), output)
        });
    }

    fn convolution(&mut self, channels: usize, time: usize) {
        let (level, length) = (self.level, 7 * channels);
        let sizes = [2 * (time + 6) * channels, time * channels, time * channels * length];
        let name = format!("convolution, {channels} channels, 7 taps");
        self.case(&name, Operand::Pairs, sizes, |signal, input, output| {
            let signal = Tensor::dense(signal, Format::F16, [time + 6, channels, 1, 1])?;
            convolution(
                level,
                signal,
                Tensor::dense(input, Format::F32, [length, channels, 1, 1])?,
                1,
                output,
                1,
            )
        });
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    use Format::{F16, F32, Q4_0, Q4_K, Q5_0, Q5_K, Q6_K, Q8_0};
    let filter = std::env::args().skip(1).find(|word| word != "--bench").unwrap_or_default();
    let bench =
        &mut Bench { level: Level::choose()??, filter, memory: vec![0x33; WEIGHT_BYTES], used: 0 };
    println!(
        "| {} | G multiply-adds a second | Peak | Share | GB/s |\n|---|---|---|---|---|",
        bench.level
    );
    for columns in [512, 8, 1] {
        bench.product(Q8_0, [576, 1536, columns]);
        for format in [Q8_0, Q4_0, Q5_0, Q4_K, Q5_K, Q6_K] {
            bench.product(format, [2048, 2048, columns]);
        }
    }
    for (format, columns) in [(F16, 512), (F16, 12), (F32, 512)] {
        bench.product(format, [768, 3072, columns]);
    }
    bench.convolution(96, 50_000);
    bench.convolution(384, 5000);
    bench.attention([64, 12, 12], 1024, 1024);
    bench.attention([128, 16, 4], 512, 512);
    bench.attention([64, 9, 3], 1, 2000);
    bench.attention([128, 32, 8], 1, 2000);
    Ok(())
}

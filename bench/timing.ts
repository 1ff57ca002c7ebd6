export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function fieldMedians(samples) {
  return Object.fromEntries(Object.keys(samples[0]).map((name) => [name, median(samples.map((each) => each[name]))]));
}

export async function medianMs(work, times = 9) {
  const took = [];
  for (let index = 0; index < times; index++) {
    const start = performance.now();
    await work();
    took.push(performance.now() - start);
  }
  return Number(median(took).toFixed(2));
}

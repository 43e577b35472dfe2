import { BarController, BarElement, CategoryScale, Chart, Legend, LinearScale, Tooltip } from 'chart.js';
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { clip } from '../../../../core/text.js';
import { numberText } from '../format.js';
import { useTheme } from '../theme.js';
import type { Tone } from './layout.js';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Legend, Tooltip);

export interface Series {
  name: string;
  tone: Tone;
  values: number[];
}

interface PlotProps {
  title: string;
  labels: string[];
  /** They are stacked. */
  series: Series[];
  sideways?: boolean;
}

export function BarPlot({ title, labels, series, sideways = false }: PlotProps): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  useEffect(() => {
    if (!canvas.current) return undefined;
    const chart = draw(canvas.current, { title, labels, series, sideways });
    return () => chart.destroy();
  }, [JSON.stringify([labels, series]), theme]);
  const totals = labels.map((_, index) => series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0));
  const most = Math.max(0, ...totals);
  const summary = `${title}. The most is ${numberText(most)}, for ${labels[totals.indexOf(most)]}.`;
  return (
    <div class="plot">
      <canvas ref={canvas} role="img" aria-label={summary} />
    </div>
  );
}

function draw(canvas: HTMLCanvasElement, { labels, series, sideways }: PlotProps): Chart {
  function colour(name: string): string {
    canvas.style.color = `var(--${name})`;
    return getComputedStyle(canvas).color;
  }
  Chart.defaults.color = colour('muted');
  Chart.defaults.font = { ...Chart.defaults.font, family: getComputedStyle(canvas).fontFamily, size: 11 };
  const callback = (index: string | number): string => clip(labels[Number(index)] ?? '', 26);
  const ticks = { maxRotation: 0, autoSkip: !sideways, autoSkipPadding: 18, callback };
  const names = { stacked: true, grid: { display: false }, border: { color: colour('edge') }, ticks };
  const amounts = {
    stacked: true,
    grid: { color: colour('line') },
    border: { display: false },
    ticks: { maxTicksLimit: 6 },
  };
  const datasets = series.map(({ name, tone, values }) => ({
    label: name,
    data: values,
    backgroundColor: colour(tone),
    maxBarThickness: sideways ? 14 : 28,
  }));
  return new Chart(canvas, {
    type: 'bar',
    data: { labels, datasets },
    options: {
      animation: false,
      locale: 'en-US',
      maintainAspectRatio: false,
      indexAxis: sideways ? 'y' : 'x',
      interaction: { mode: 'index', intersect: false, axis: sideways ? 'y' : 'x' },
      scales: sideways ? { x: amounts, y: names } : { x: names, y: amounts },
      plugins: { legend: { display: series.length > 1, position: 'bottom', labels: { boxWidth: 9, boxHeight: 9 } } },
    },
  });
}

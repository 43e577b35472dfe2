/** The actions follow NVIDIA's Xid catalogue of October 2025. Where that names none, the driver's Xid 154 will. */
import { codeOf, PERSON, REBOOT, RESET, type Code, type Row } from './code.js';

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

const COPY_ENGINES = [...range(39, 41), ...range(70, 72), ...range(75, 77), 85, ...range(126, 135)];
const MEDIA_ENGINES = [60, 68, ...range(82, 84), 86, 88, 89, ...range(96, 105), 139];

const ROWS: [number[], ...Row][] = [
  [[8], 'work on the GPU stalled', 'application'],
  [[11, 25, 32, 80], 'the GPU got a corrupt command stream', 'application'],
  [[13], 'a program made an illegal access or instruction on the GPU', 'application'],
  [[31], 'a program touched GPU memory that is not mapped', 'application'],
  [[37, 38], 'the firmware reported an error', 'firmware'],
  [COPY_ENGINES, 'a copy engine faulted', 'unclear'],
  [MEDIA_ENGINES, 'a video or image engine faulted', 'unclear'],
  [[43], 'a program was stopped after an error of its own', 'application'],
  [[44], 'the graphics engine faulted in a context switch', 'software'],
  [[45], 'work was cleaned up after an error or a kill', 'other-error'],
  [[46], 'the GPU stopped working', 'hardware', RESET],
  [[48], 'GPU memory had an error that ECC could not correct', 'hardware', RESET],
  [[54], 'the GPU lacks its auxiliary power', 'hardware', PERSON],
  [[62], 'a controller inside the GPU halted', 'firmware', RESET],
  [[63], 'a row or page of GPU memory is marked for replacement', 'hardware'],
  [[64], 'a row or page of GPU memory could not be replaced', 'hardware', RESET],
  [[66, 67], 'the driver made an illegal access', 'software'],
  [[69], 'the graphics engine got an illegal command', 'application'],
  [[74], 'an NVLink failed', 'link', RESET],
  [[78], 'a virtual GPU could not start', 'software', PERSON],
  [[79], 'the GPU fell off the bus', 'hardware', REBOOT],
  [[92], 'GPU memory has many corrected errors', 'hardware'],
  [[93], "the GPU's InfoROM is written too often", 'software'],
  [[94], 'a memory error was contained to one program', 'hardware'],
  [[95], 'a memory error could not be contained', 'hardware', RESET],
  [[106, 107], 'a test message', 'software'],
  [[109], 'a context switch timed out', 'unclear', RESET],
  [[110], 'the GPU had a security fault', 'hardware', RESET],
  [[119], "the GPU's system processor (GSP) does not answer", 'firmware', RESET],
  [[120], "the GPU's system processor (GSP) crashed", 'firmware', RESET],
  [[121], 'the link between CPU and GPU had corrected errors', 'link'],
  [[136], 'an NVLink could not be trained', 'link', RESET],
  [[137], 'a program made an illegal access over NVLink', 'application'],
  [[140], 'the driver could not recover from an ECC error', 'hardware', RESET],
  [[141], "CUDA's fast path had an error", 'software'],
  [[142], 'a video encoder faulted', 'unclear', PERSON],
  [[143], 'the GPU could not be initialised', 'hardware', RESET],
  // These are fatal where their line says so.
  [range(144, 150), 'an NVLink had an error', 'link'],
  [[151], 'the keys for confidential computing could not be rotated', 'firmware', 'RESTART_VM'],
  [[152, 153], 'the deep learning accelerator faulted', 'software'],
  [[154], 'the driver changed what it asks for to recover the GPU', 'other-error'],
  [[155], 'NVLink software reported an error', 'software', RESET],
  [[156], 'a part of the GPU is to be retired', 'hardware', RESET],
  [[157, 161], 'a part of the GPU could not be retired', 'hardware'],
  [[158], 'the GPU timed out for good', 'hardware', RESET],
  [[159], 'the link between CPU and GPU had an error', 'other-error'],
  [[160], 'a memory channel is to be retired', 'hardware'],
  [range(162, 165), "the GPU's power smoothing changed, or is worn", 'hardware'],
  [[166, 170], 'an encrypted NVLink had an error', 'link'],
  [[167], 'PCIe timed out', 'hardware'],
  [[168], 'the GPU has less memory than it should', 'hardware'],
  [[169], "the GPU's security controller halted", 'firmware'],
  [[171, 172], 'the place of an uncorrectable memory error', 'other-error'],
];

const XIDS = new Map(ROWS.flatMap(([numbers, ...row]) => numbers.map((number) => [number, codeOf(row)])));

/** These take down the whole switch, whatever their line says. */
const FATAL_SXIDS = new Set([12020, 22003, 22011, ...range(23001, 23017)]);

export function xid(number: number): Code {
  return XIDS.get(number) ?? { meaning: "a GPU error that NVIDIA's catalogue does not list", cause: 'unclear' };
}

export function sxid(number: number): Code {
  if (FATAL_SXIDS.has(number)) return { meaning: 'an NVSwitch failed', cause: 'hardware', action: PERSON };
  return { meaning: 'an NVSwitch or one of its links had an error', cause: 'link' };
}

// Runs once, before any workflow. The SDK would otherwise take and source-map a stack trace for every promise, only to
// fill the UI's Call Stack tab. The current details say more of what a workflow waits for.
Error.stackTraceLimit = 0;

export {};

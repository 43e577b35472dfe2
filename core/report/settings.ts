export interface RecordSettings {
  /** Globs over label keys. */
  labels: string[];
  serialKey?: string;
  retention: number;
}

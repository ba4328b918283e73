declare module 'postject' {
  export function inject(
    executable: string,
    resource: string,
    data: Buffer,
    options: { sentinelFuse: string; machoSegmentName: string },
  ): Promise<void>;
}

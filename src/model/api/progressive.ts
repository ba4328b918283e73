import type { Condition, KubeObject, LabelSelector, PodTemplate } from './objects.ts';

/** The fields that are read of Argo Rollouts' and Flagger's resources. */

export interface WorkloadReference {
  apiVersion?: string;
  kind?: string;
  name?: string;
}

/** A Rollout or a Canary, as no more than the workload whose template it deploys. */
export interface Referrer extends KubeObject {
  spec?: { workloadRef?: WorkloadReference; targetRef?: WorkloadReference };
}

export interface AnalysisRunStatus {
  name: string;
  status: string;
  message?: string;
}

export interface CanaryStep {
  /** Seconds, or a duration. Without it, the pause lasts until someone promotes. */
  pause?: { duration?: number | string };
  analysis?: object;
  experiment?: { duration?: string; analyses?: { requiredForCompletion?: boolean }[] };
  plugin?: { name?: string };
}

interface TrafficWeight {
  weight?: number;
  podTemplateHash?: string;
}

export interface ArgoRollout extends KubeObject {
  spec: {
    replicas?: number;
    paused?: boolean;
    selector?: LabelSelector;
    template?: PodTemplate;
    workloadRef?: WorkloadReference;
    strategy?: {
      canary?: { steps?: CanaryStep[]; trafficRouting?: object };
      blueGreen?: { autoPromotionEnabled?: boolean; autoPromotionSeconds?: number };
    };
  };
  status?: {
    /** Both are numbers, kept as text. */
    observedGeneration?: string;
    workloadObservedGeneration?: string;
    phase?: string;
    message?: string;
    abort?: boolean;
    abortedAt?: string;
    conditions?: Condition[];
    pauseConditions?: { reason: string; startTime?: string }[];
    currentPodHash?: string;
    stableRS?: string;
    currentStepIndex?: number;
    canary?: {
      weights?: { canary?: TrafficWeight; stable?: TrafficWeight };
      currentStepAnalysisRunStatus?: AnalysisRunStatus;
      currentBackgroundAnalysisRunStatus?: AnalysisRunStatus;
    };
    blueGreen?: {
      activeSelector?: string;
      prePromotionAnalysisRunStatus?: AnalysisRunStatus;
      postPromotionAnalysisRunStatus?: AnalysisRunStatus;
    };
  };
}

export interface AnalysisMetric {
  name: string;
  count?: number | string;
  interval?: string;
  initialDelay?: string;
}

export interface AnalysisRun extends KubeObject {
  spec?: { metrics?: AnalysisMetric[] };
  status?: { metricResults?: { name: string; measurements?: { phase?: string; value?: string }[] }[] };
}

export interface CanaryAnalysis {
  interval?: string;
  iterations?: number;
  maxWeight?: number;
  stepWeight?: number;
  stepWeights?: number[];
  webhooks?: { name: string; type?: string; timeout?: string }[];
}

export interface Canary extends KubeObject {
  spec: {
    targetRef?: WorkloadReference;
    suspend?: boolean;
    skipAnalysis?: boolean;
    analysis?: CanaryAnalysis;
  };
  status?: {
    phase?: string;
    canaryWeight?: number;
    iterations?: number;
    failedChecks?: number;
    /** Of the last write of the status. A failed Canary's is written again at each interval. */
    lastTransitionTime?: string;
    conditions?: (Condition & { lastUpdateTime?: string })[];
  };
}

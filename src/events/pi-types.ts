// The pure folders' only door to Pi: types, never values.
export type { AgentMessage } from "@earendil-works/pi-agent-core";
export type {
  AssistantMessage,
  ImageContent,
  TextContent,
  ThinkingContent,
  ToolCall,
  ToolResultMessage,
} from "@earendil-works/pi-ai";
export type { ContextEditEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
